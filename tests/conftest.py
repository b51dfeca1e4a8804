import os
from pathlib import Path

import pytest
from hypothesis import settings

from brow_lib.io.downloads import sample_clip
from brow_lib.io.manifest import read_manifest
from brow_lib.io.video import Video
from brow_lib.simulate.warps import london_faces, warped_face

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("BROW_SHARED", ROOT.parent / "shared"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "london").is_dir():
        pytest.skip("needs the reference data, which is not ours to distribute (see docs/development.md)")
    return SHARED


@pytest.fixture(scope="session")
def faces(shared):
    """Every eighth London photo, ready to be warped."""
    return list(london_faces(shared / "london", every=8))


@pytest.fixture(scope="session")
def sample_face(smile_clip):
    """The sample clip's first frame, ready to be warped, at the size and place of the London photos."""
    return warped_face(next(iter(Video(smile_clip))).rgb())


@pytest.fixture(scope="session")
def smile_clip():
    return sample_clip()


@pytest.fixture(scope="session")
def corpus():
    return read_manifest(ROOT / "data/pedfe/manifest.csv")

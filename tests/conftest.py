import os
import shutil
import subprocess
from pathlib import Path

import pytest
from browsers import CHROMIUM, LAPTOP, PATIENCE, chromium
from hypothesis import settings

from brow_lib.io.downloads import sample_clip
from brow_lib.io.manifests import read_manifest
from brow_lib.io.video import Video
from brow_lib.simulate.videos import london_faces, warped_face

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
def failing_inputs(shared, tmp_path_factory):
    """Small videos, each with its right result in the script that writes them."""
    if not shutil.which("ffmpeg"):
        pytest.skip("these videos are made by ffmpeg")
    subprocess.run(["bash", shared / "make_failing_inputs.sh", folder := tmp_path_factory.mktemp("inputs")], check=True)
    return folder


@pytest.fixture(scope="session")
def confusing_inputs(shared, tmp_path_factory):
    """Likewise, videos in which the wrong face was followed, or what could not be seen was counted."""
    if not shutil.which("ffmpeg"):
        pytest.skip("these videos are made by ffmpeg")
    subprocess.run(
        ["bash", shared / "make_confusing_inputs.sh", folder := tmp_path_factory.mktemp("inputs")], check=True
    )
    return folder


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


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("the tests of the pages need Chromium on PATH")
    with chromium() as running:
        yield running


@pytest.fixture
def console_errors():
    """A test that expects some takes them out."""
    errors = []
    yield errors
    assert errors == []


@pytest.fixture
def page(browser, console_errors):
    """It, and any other tab of its context, fail the test on an error or a request that leaves this machine."""

    def on_console(message):
        if message.type == "error":
            console_errors.append(message.text)

    def on_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "file:")):
            console_errors.append(f"asked for {request.url}")

    context = browser.new_context(viewport=LAPTOP)
    context.set_default_timeout(PATIENCE)
    context.on("console", on_console)
    context.on("weberror", lambda failure: console_errors.append(str(failure.error)))
    context.on("request", on_request)
    yield context.new_page()
    context.close()

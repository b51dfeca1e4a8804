import shutil

import pytest
from studies import brow, raises

import brow_lib


@pytest.fixture(scope="session")
def two_recordings(tmp_path_factory):
    """In each, AU1 and AU2 rise together: at 1 s and 5 s in p01, and at 2 s in p02."""
    folder = tmp_path_factory.mktemp("review")
    brow("analyze", raises(folder / "p01.csv"), raises(folder / "p02.csv", (2,), seed=1), "-o", folder / "out")
    return folder


@pytest.fixture
def out(two_recordings, tmp_path):
    return shutil.copytree(two_recordings, tmp_path / "copy") / "out"


@pytest.fixture
def address(out):
    """Ask for it before `page`, so that the page is closed first."""
    with brow_lib.review(out, browser=False) as review:
        yield review.address

"""Files that belong to other projects, fetched once from their makers' wheels and checked by hash."""

import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from platformdirs import user_cache_path

from brow_lib.core.errors import BrowError
from brow_lib.io.files import replacing


@dataclass(frozen=True)
class Wheel:
    requirement: str
    members: dict[str, str]  # path inside the wheel: SHA-256


FACE_MODELS = Wheel(
    "mediapipe==0.10.21",
    {
        "mediapipe/modules/face_detection/face_detection_short_range.tflite": (
            "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8"
        ),
        "mediapipe/modules/face_landmark/face_landmark.tflite": (
            "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814"
        ),
        "mediapipe/modules/iris_landmark/iris_landmark.tflite": (
            "d1744d2a09c25f501d39eba4faff47e53ecca8852c5ce19bce8eeac39357521f"
        ),
    },
)
SAMPLE_CLIP = Wheel(
    "py-feat==2.1.5",
    {"feat/tests/data/single_face.mp4": "95ee1a41bfd0f50a2f9d3384eeb11dfe7601db3a173f24825d5146369216f571"},
)
# Only data is taken from a wheel, so one platform's serves every machine.
_PIP_DOWNLOAD = "download --no-deps --only-binary=:all: --platform manylinux_2_28_x86_64 --python-version 3.11"
_REASON_LINES = 6  # pip warns of the proxy or the certificate first, and only then says that nothing was found


def download_folder() -> Path:
    """The folder named by BROW_DOWNLOADS, or else the user's cache."""
    return Path(os.environ.get("BROW_DOWNLOADS") or user_cache_path("brow_lib"))


def face_model(name: str) -> Path:
    return _fetch(FACE_MODELS, f"{name}.tflite")


def sample_clip() -> Path:
    """A real clip of one smile, from py-feat's test data."""
    return _fetch(SAMPLE_CLIP, "single_face.mp4")


def _fetch(wheel: Wheel, name: str) -> Path:
    try:
        return _kept(wheel, name)
    except OSError as error:
        raise BrowError(
            f"the download cache, {download_folder()}, cannot be used ({error.strerror}). "
            "Name a folder that you can write to in BROW_DOWNLOADS"
        ) from error


def _kept(wheel: Wheel, name: str) -> Path:
    target = download_folder() / name
    digest = next(digest for member, digest in wheel.members.items() if PurePosixPath(member).name == name)
    if target.is_file() and hashlib.sha256(target.read_bytes()).hexdigest() == digest:
        return target
    with tempfile.TemporaryDirectory() as scratch:
        supplied = download_folder().glob(wheel.requirement.replace("-", "_").replace("==", "-") + "-*.whl")
        _unpack(wheel, next(supplied, None) or _download(wheel, Path(scratch)))
    return target


def _download(wheel: Wheel, folder: Path) -> Path:
    print(f"Fetching {wheel.requirement} once, for the files it holds ...", file=sys.stderr)
    command = [sys.executable, "-m", "pip", *_PIP_DOWNLOAD.split(), "--retries", "1", "--dest", str(folder)]
    run = subprocess.run([*command, wheel.requirement], capture_output=True, text=True, errors="replace", check=False)
    if run.returncode:
        reason = "\n  ".join(run.stderr.strip().splitlines()[-_REASON_LINES:])
        raise BrowError(
            f"{wheel.requirement} could not be downloaded. pip says:\n  {reason}\nOn a machine with a network, run "
            f"`pip {_PIP_DOWNLOAD} {wheel.requirement}` and copy the .whl file into {download_folder()}, "
            "or into a folder that you name in BROW_DOWNLOADS"
        )
    return next(folder.glob("*.whl"))


def _unpack(wheel: Wheel, archive: Path) -> None:
    damaged = f"{archive}: not the published {wheel.requirement} wheel. Delete it and fetch it again"
    try:
        with zipfile.ZipFile(archive) as opened:
            contents = {member: opened.read(member) for member in wheel.members}
    except (zipfile.BadZipFile, KeyError) as error:
        raise BrowError(damaged) from error
    for member, content in contents.items():
        if hashlib.sha256(content).hexdigest() != wheel.members[member]:
            raise BrowError(damaged)
        with replacing(download_folder() / PurePosixPath(member).name) as draft:
            draft.write_bytes(content)

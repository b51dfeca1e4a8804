"""Real clips, changed in ways that should not change their timing, and real faces morphed along known courses."""

import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from brow_lib.core.settings import TrackSettings
from brow_lib.io.video import Footage
from brow_lib.simulate.tracks import pulse
from brow_lib.tool.actions.catalogue import CORE_ACTIONS

RATE = 30
PLAIN = "plain"
_CODES = Path("data/stills/codes.csv")
_CLIPS_A_PERSON = {"f": "g", "s": "s", "r": "s"}  # by PEDFE's emotion, the kind: a smile, a surprise and an anger
_FURTHER_CLIPS_A_PERSON = {"d": "s", "t": "s"}  # a disgust and a sadness
_SAME_PERSON = {"c22": "c30"}
_MORPHED = (["AU4"], ["AU1", "AU2"], ["AU12"])  # a frown, a raise and a smile


@dataclass(frozen=True)
class Change:
    filters: str  # ffmpeg's
    quality: int = 14  # its CRF
    slowed: float = 1.0
    is_reversed: bool = False
    skipped: float = 0.0  # seconds at the start


def _scaled(share: float) -> str:
    return f"scale=2*trunc(iw*{share}/2):-2"


CHANGES = {
    "encoded again": Change(_scaled(0.8), quality=23),
    "reversed": Change("reverse", is_reversed=True),
    "slowed": Change(f"setpts=1.25*PTS,fps={RATE / 1.25}", slowed=1.25),
    "half the size": Change(_scaled(0.5)),
    "mirrored": Change("hflip"),
    "trimmed": Change("trim=start=0.7,setpts=PTS-STARTPTS", skipped=0.7),
    "25 fps": Change("fps=25"),
    "15 fps": Change("fps=15"),
    "dimmed": Change("lutyuv=y='16+(val-16)*0.4',noise=c0s=2:c0f=t"),
}


def real_clips(shared: Path) -> pd.DataFrame:
    """`path`, `person` and `is_kept_aside`, by clip. A third of the people had no say in the method."""
    natural = pd.read_csv(shared / "natural/clips.csv").query("people == 1")["clip"]
    paths = {clip: shared / f"natural/clips/{clip}.mp4" for clip in natural}
    return _with_people(paths | _pedfe_clips(shared, _CLIPS_A_PERSON))


def further_clips(shared: Path) -> pd.DataFrame:
    """Like `real_clips`, for the actions of the nose and chin, which those seldom show."""
    return _with_people(_pedfe_clips(shared, _FURTHER_CLIPS_A_PERSON))


def _pedfe_clips(shared: Path, kinds: dict[str, str]) -> dict[str, Path]:
    """Each person's first clip of each of these emotions and kinds."""
    first_of_kind: dict[str, Path] = {}
    for path in sorted((shared / "pedfe/clips").rglob("*.avi")):
        person, (emotion, kind), _ = path.stem.split("_")
        if kinds.get(emotion) == kind:
            first_of_kind.setdefault(person + emotion, path)
    return {path.stem: path for path in first_of_kind.values()}


def _with_people(paths: dict[str, Path]) -> pd.DataFrame:
    clips = pd.DataFrame({"path": paths})
    clips["person"] = [_SAME_PERSON.get(clip, clip).partition("_")[0] for clip in clips.index]
    return clips.assign(is_kept_aside=clips["person"].str.lstrip("c").astype(int) % 3 == 0)


def changed(source: Path, change: str, folder: Path) -> Path:
    """The clip under one of `CHANGES`, or `PLAIN`: at 30 fps and at most 480 rows. It is made unless it is there."""
    if change == PLAIN:
        how = Change(f"fps={RATE},scale=-2:2*trunc(min(ih\\,480)/2)")
    else:
        source, how = changed(source, PLAIN, folder), CHANGES[change]
    return encoded(folder / change / f"{source.stem}.mp4", ["-i", source, "-vf", how.filters], how.quality)


def raw_input(pictures: np.ndarray, rate: object) -> list[object]:
    """FFmpeg's arguments for RGB pictures that come through a pipe."""
    _, height, width, _ = pictures.shape
    return ["-f", "rawvideo", "-pix_fmt", "rgb24", "-r", rate, "-s", f"{width}x{height}", "-i", "-"]


def encoded(target: Path, inputs: list[object], quality: int, pictures: bytes = b"") -> Path:
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        encoding = ["-an", "-crf", quality, "-preset", "veryfast", "-pix_fmt", "yuv420p", "-threads", 1]
        command = ["ffmpeg", "-v", "error", "-y", *inputs, *encoding, draft := target.with_suffix(".draft.mp4")]
        subprocess.run(list(map(str, command)), input=pictures, check=True)
        draft.replace(target)
    return target


def morphs(shared: Path) -> pd.DataFrame:
    """For each person, a frown, a raise and a smile: PEDFE clips with one frame coded at rest and one with the action.

    Besides the columns of `real_clips`, each has its `actions`, those two `frames`, and the four `bounds` in seconds.
    """
    codes = pd.read_csv(_CODES).query("set == 'pedfe'").sort_values(["clip", "frame"])
    paths = {path.stem: path for path in (shared / "pedfe/clips").rglob("*.avi")}
    rng, chosen = np.random.default_rng(0), {}
    for clip, stills in codes.groupby("clip"):
        at_rest = stills["frame"][(stills[list(CORE_ACTIONS)] == 0).all(axis=1)]
        for actions in _MORPHED:
            at_apex, kind = stills["frame"][(stills[actions] == 1).all(axis=1)], (clip.partition("_")[0], *actions)
            if len(at_rest) and len(at_apex) and kind not in chosen:
                lengths = [1.0, rng.uniform(0.3, 0.9), rng.uniform(0.4, 1.2), rng.uniform(0.4, 1.0)]
                chosen[kind] = clip, actions, (at_rest.iloc[0], at_apex.iloc[-1]), np.cumsum(lengths)
                break
    table = pd.DataFrame(chosen.values(), columns=["clip", "actions", "frames", "bounds"]).set_index("clip")
    return _with_people({clip: paths[clip] for clip in table.index}).join(table)


def morphed(source: Path, frames: tuple[int, int], bounds: np.ndarray, folder: Path) -> Path:
    """A video from the resting frame to the apex and back, by dense flow and a cross-fade that keeps wrinkles."""
    if (target := folder / "morphs" / f"{source.stem}.mp4").exists():
        return target
    stills = {
        frame.number: frame.rgb() for frame in Footage(source, TrackSettings()).in_range() if frame.number in frames
    }
    rest, apex = (stills[number] for number in frames)
    pictures = np.array(list(_between(rest, apex, pulse(np.arange(0, bounds[-1] + 1, 1 / RATE), *bounds))))
    raw = raw_input(pictures, RATE)
    return encoded(target, [*raw, "-vf", f"{_scaled(1)},noise=c0s=2:c0f=t"], 16, pictures.tobytes())


def _between(first: np.ndarray, last: np.ndarray, shares: np.ndarray) -> Iterator[np.ndarray]:
    dense = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    dense.setFinestScale(0)
    greys = [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in (first, last)]
    forwards, backwards = dense.calc(*greys, None), dense.calc(*greys[::-1], None)
    grid = np.dstack(np.meshgrid(*map(np.arange, first.shape[1::-1]))).astype(np.float32)
    for share in shares.tolist():
        from_first = cv2.remap(first, grid + share * backwards, None, cv2.INTER_LINEAR)
        from_last = cv2.remap(last, grid + (1 - share) * forwards, None, cv2.INTER_LINEAR)
        yield cv2.addWeighted(from_first, 1 - share, from_last, share, 0)

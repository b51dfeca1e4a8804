"""Real clips made worse in one way at a time: smaller, blurred, compressed, slower, noisier or turned."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from changed_clips import encoded, raw_input, real_clips
from scipy.ndimage import gaussian_filter1d
from training.footage import pictures_of

from brow_lib.core.tracks import Track
from brow_lib.io.frames import Frame
from brow_lib.tool.actions.viewing import eye_distances
from brow_lib.tracking.finding import find_faces
from brow_lib.tracking.mesh import fit_mesh
from brow_lib.tracking.sources import track

FULL = "full quality"
_FULL_EYE_DISTANCE = 72  # pixels; the tracker's view of a face has 56, so a larger face shows it nothing more
_COMPRESSED_EYE_DISTANCE = 40
_PICTURE_SIDE = 5  # eye distances
_MAX_SECONDS = 7
_USUAL_CRF, _WEB_CRF = 23, 30  # a small face mostly comes in a call or a web video
_RARE_EMOTIONS = ("ds", "ts", "rs")  # PEDFE's posed disgust, sadness and anger show what talk seldom does
_SKIN_REACH = 0.12  # eye distances over which the mesh's depth is spread
_DEPTH_SHRINK = 4  # the depth is worked out on a grid that is this much coarser than the picture


@dataclass(frozen=True)
class Degradation:
    kind: str
    amount: float  # pixels between the eyes; eye distances; CRF; pictures a second; grey levels; degrees

    @property
    def name(self) -> str:
        return f"{self.kind} {self.amount:g}"


_LADDERS = {
    "size": (40, 30, 23, 17, 13),
    "blur": (0.03, 0.05, 0.075, 0.11),
    "compression": (34, 39, 44, 49),
    "rate": (12, 8, 6, 4, 2, 1),
    "noise": (8, 14, 24),
    "turn": (20, 35, 50, 62),
}
DEGRADATIONS = [Degradation(kind, amount) for kind, amounts in _LADDERS.items() for amount in amounts]


def clips_to_degrade(shared: Path) -> pd.DataFrame:
    """As `real_clips`: the natural clips, and one of PEDFE for each person, whose emotion changes in turn."""
    clips = real_clips(shared)
    rows = [clips[clips.index.str.startswith("c")]]
    for turn, (person, theirs) in enumerate(clips[~clips.index.str.startswith("c")].groupby("person")):
        emotion = _RARE_EMOTIONS[turn % len(_RARE_EMOTIONS)]
        for path in sorted((shared / "pedfe/clips").glob(f"{person}_{emotion}_*.avi"))[:1]:
            rows.append(theirs[:1].assign(path=path).set_axis([path.stem]))
    return pd.concat(rows)


def at_full_quality(source: Path, folder: Path) -> Path:
    """The clip cut down to the head, at its own rate."""
    if (target := folder / FULL / f"{source.stem}.mp4").exists():
        return target
    followed = track(source, end=_MAX_SECONDS)
    eye_distance = usual_eye_distance(followed)
    side = 2 * round(_PICTURE_SIDE * eye_distance / 2)
    x, y = np.nanmedian(followed.select(["nose_tip"])[:, 0], axis=0).round().astype(int)
    scaled = 2 * round(_PICTURE_SIDE * min(eye_distance, _FULL_EYE_DISTANCE) / 2)
    filters = (
        f"scale=iw*sar:ih,pad=iw+{side}:ih+{side}:-1:-1,crop={side}:{side}:{x}:{y},scale={scaled}:{scaled},setsar=1"
    )
    return encoded(target, ["-t", _MAX_SECONDS, "-i", source, "-vf", filters], 12)


def degraded(full: Path, degradation: Degradation, eye_distance: float) -> Path | None:
    """None where the clip is no better than that already, or cannot be turned. It is made unless it is there."""
    target, amount = full.parents[1] / degradation.name / full.name, degradation.amount
    if target.exists():
        return target

    def scaled(to: float) -> str:
        return f"scale=2*trunc(iw*{min(1, to / eye_distance)}/2):-2"

    quality = _USUAL_CRF
    match degradation.kind:
        case "size" if amount > eye_distance:
            return None
        case "size":
            filters, quality = scaled(amount), _WEB_CRF
        case "blur":
            filters = f"gblur=sigma={amount * eye_distance}:steps=3"
        case "compression":
            filters, quality = scaled(_COMPRESSED_EYE_DISTANCE), int(amount)
        case "rate":
            filters = f"fps={amount}:round=up"  # so that each picture keeps its time
        case "noise":
            filters = f"lutyuv=y='16+(val-16)*0.25',noise=c0s={amount}:c0f=t"
        case "turn" if not full.stem.startswith("c"):  # PEDFE's masks leave no side of the head to turn
            return None
        case _:
            return _with_head_turned(full, amount, target)
    return encoded(target, ["-i", full, "-vf", filters], quality)


def usual_eye_distance(followed: Track) -> float:
    return float(np.nanmedian(eye_distances(followed)))


def _with_head_turned(full: Path, degrees: float, target: Path) -> Path:
    """Each frame is laid on its own mesh, which is turned further to the side that the head leans to."""
    pictures, rate = pictures_of(full)
    frames = [Frame.from_rgb(0, 0, picture) for picture in pictures]
    meshes = [next(found[0] for frame in frames if (found := find_faces(frame)))]
    for frame in frames:
        mesh = fit_mesh(frame, meshes[-1].window)
        meshes.append(mesh if mesh.is_face else next(iter(find_faces(frame)), meshes[-1]))
    angle = np.radians(degrees) * np.sign(np.mean([mesh.pose[0] for mesh in meshes]))
    steady = gaussian_filter1d([mesh.vertices for mesh in meshes[1:]], 1.5, axis=0)  # or its jitter would be motion
    turned = np.array([_turned(picture, vertices, angle) for picture, vertices in zip(pictures, steady, strict=True)])
    return encoded(target, raw_input(turned, rate), 18, turned.tobytes())


def _turned(picture: np.ndarray, vertices: np.ndarray, angle: float) -> np.ndarray:
    """The head turns about an upright axis, so each row of pixels moves by itself, and near skin hides far."""
    if angle < 0:
        mirrored = vertices * (-1, 1, 1) + (picture.shape[1] - 1, 0, 0)
        return _turned(picture[:, ::-1].copy(), mirrored, -angle)[:, ::-1]
    height, width = picture.shape[:2]
    nearness, axis = _nearness(vertices, width, height), vertices[:, 0].mean()
    columns = np.arange(width, dtype=np.float32)
    moved = axis + (columns - axis) * np.cos(angle) + (nearness - nearness.max() / 2) * np.sin(angle)
    in_sight = np.maximum.accumulate(moved, axis=1)
    sources = np.array([np.interp(columns, row, columns) for row in in_sight], np.float32)
    rows = np.arange(height, dtype=np.float32)[:, None].repeat(width, axis=1)
    return cv2.remap(picture, sources, rows, cv2.INTER_LINEAR)


def _nearness(vertices: np.ndarray, width: int, height: int) -> np.ndarray:
    """For each pixel, how far the skin stands out from the plane of the ears. The background lies in that."""
    size = (height // _DEPTH_SHRINK, width // _DEPTH_SHRINK)
    reach = _SKIN_REACH * width / _PICTURE_SIDE
    down, across = (
        np.exp(-(((np.arange(count)[:, None] + 0.5) * _DEPTH_SHRINK - vertices[:, axis]) ** 2) / (2 * reach**2))
        for count, axis in zip(size, (1, 0), strict=True)
    )
    standing_out = vertices[:, 2].max() - vertices[:, 2]
    coarse = (down * standing_out) @ across.T / (down @ across.T + 0.02)
    return cv2.resize(coarse.astype(np.float32), (width, height), interpolation=cv2.INTER_CUBIC)

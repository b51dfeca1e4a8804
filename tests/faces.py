"""Tracks of the average face, moved in known ways."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from brow_lib.core.points import LANDMARKS_68, MESH_VERTICES, SIDES, TEN_POINTS, mean_shape
from brow_lib.core.tracks import Source, Track
from brow_lib.simulate.tracks import pulse
from brow_lib.tracking.appearance import APPEARANCE_SIGNALS

# By part: towards the midline and down, for an action of strength 1.
MOTIONS = {
    "raise": {"brow_inner": (0, -1), "brow_middle": (0, -1), "brow_outer": (0, -1)},
    "inner": {"brow_inner": (0, -1), "brow_middle": (0, -0.5), "brow_outer": (0, -0.1)},
    "frown": {"brow_inner": (0.6, 0.8), "brow_middle": (0.3, 0.5), "brow_outer": (0.1, 0.2)},
    "smile": {"lip_corner": (-0.7071, -0.7071)},
    "pucker": {"lip_corner": (1, 0)},
    "closing": {"upper_lid": (0, 1)},
    "jaw": {"lower_lip_inner": (0, 1), "lower_lip": (0, 1), "chin": (0, 1)},
}


def face(actions=(), seconds=4.0, rate=30, names=TEN_POINTS, head=None, depth=False, noise=0.001, seed=0):
    """`actions` are (motion, size, four phase bounds); a motion such as "left raise" moves one side.

    `head` gives pitch, yaw and roll in degrees for an array of times.
    """
    times = np.arange(round(seconds * rate)) / rate
    points = np.tile(mean_shape(tuple(names)), (len(times), 1, 1))
    if names is LANDMARKS_68:  # they lie along the brow's upper edge
        points[:, ["brow" in name for name in names], 1] -= 0.045
    for motion, size, bounds in actions:
        *only, kind = motion.split()
        for index, name in enumerate(names):
            side, _, part = name.partition("_") if name.startswith(SIDES) else ("", "", name)
            if part in MOTIONS[kind] and side in (only or [side]):
                inwards, down = MOTIONS[kind][part]
                points[:, index, :2] += np.outer(
                    size * pulse(times, *bounds), (inwards * (1 if side == "right" else -1), down)
                )
    if head:
        points = points @ Rotation.from_euler("xyz", np.column_stack(head(times)), degrees=True).as_matrix().transpose(
            0, 2, 1
        )
    points += np.random.default_rng(seed).normal(0, noise, points.shape)
    source = {len(MESH_VERTICES): Source.FLOW, len(LANDMARKS_68): Source.LANDMARKS_68}.get(len(names), Source.UNKNOWN)
    return Track.from_points(times.round(6), (100 * points + (320, 200, 0))[..., : 2 + depth].round(2), names, source)


def looking(track, **looks):
    """The track with appearance that is plainly absent and nothing covered, but for these signals over time."""
    quiet = {name: np.full(len(track), -6.0, np.float32) for name in APPEARANCE_SIGNALS}
    given = {name: np.float32(look(track.times)) for name, look in looks.items()}
    return replace(track, signals=quiet | given)


def shown(*bounds):
    """Log-odds that rise from plainly absent to plainly present within these phase bounds."""
    return lambda times: 12 * pulse(times, *bounds) - 6


RAISE = ("raise", 0.1, (1.0, 1.4, 2.2, 2.8))


def landmark_table(track, scheme=LANDMARKS_68, count=68):
    """The track's points as the numbered columns of OpenFace and py-feat; unnamed ones sit at the nose."""
    numbered = np.repeat(track.points[:, [track.names.index("nose_tip")]].astype(float), count, axis=1)
    for name, numbers in scheme.items():
        numbered[:, list(numbers)] = track.select([name])
    return pd.DataFrame({f"{axis}_{n}": numbered[:, n, index] for index, axis in enumerate("xy") for n in range(count)})


def openface_table(actions=(RAISE,), **how):
    track = face(actions, names=LANDMARKS_68, depth=True, **how)
    flat = landmark_table(track)
    distance = np.full((len(track), 68), 320.0)
    for name, numbers in LANDMARKS_68.items():
        distance[:, list(numbers)] += 0.64 * track.depth[:, [track.names.index(name)]]
    rays = {"X": (flat.iloc[:, :68].to_numpy() - 320) / 500, "Y": (flat.iloc[:, 68:].to_numpy() - 240) / 500, "Z": 1}
    solid = [pd.DataFrame(ray * distance).add_prefix(f"{axis}_") for axis, ray in rays.items()]
    front = pd.DataFrame(
        {"frame": track.frames + 1, "face_id": 0, "timestamp": track.times.round(3), "confidence": 0.98, "success": 1}
    )
    return pd.concat([front, flat, *solid], axis=1)


def intensity_table(program, bounds=(1.0, 1.4, 2.2, 2.8), seconds=4):
    """A smile at 30 frames a second, without landmarks, in the columns that the program writes."""
    frames = np.arange(seconds * 30)
    smile = pulse(frames / 30, *bounds).round(3)
    units = {unit: smile * (unit == 12) for unit in (1, 2, 4, 6, 9, 12, 25, 26)}
    if program == "openface":
        front = {"frame": frames + 1, "face_id": 0, "timestamp": (frames / 30).round(3), "confidence": 0.98}
        return pd.DataFrame(front | {"success": 1} | {f"AU{unit:02}_r": 3 * own for unit, own in units.items()})
    if program == "libreface":
        front = {"frame_idx": frames, "frame_time_in_ms": frames / 30, "pitch": 0, "yaw": 0, "roll": 0, "au_12": 0}
        return pd.DataFrame(front | {f"au_{unit}_intensity": 3 * own for unit, own in units.items()})
    if program == "py-feat":
        front = {"FaceRectX": 90, "FaceRectY": 80, "FaceRectWidth": 200, "FaceRectHeight": 250, "FaceScore": 0.99}
        return pd.DataFrame(front | {f"AU{unit:02}": own for unit, own in units.items()} | {"frame": frames})
    front = {"timestamp": "2026-03-01 10:15:00", "video_path": "a.mp4", "frame_index": frames, "face_id": 0}
    lists = [str([row]) for row in np.column_stack(list(units.values())).tolist()]
    return pd.DataFrame(front | {"face_detection": "[90.0, 80.0, 290.0, 330.0, 0.99, 150.0]", "action_units": lists})

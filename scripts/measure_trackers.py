"""Measure every tracker on simulated motion: python scripts/measure_trackers.py LONDON_FOLDER"""

import sys
import time
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from training.footage import turning_head

from brow_lib.core.points import MESH_VERTICES
from brow_lib.core.settings import TRACKERS, TrackSettings
from brow_lib.core.tracks import Track
from brow_lib.io.frames import Frame
from brow_lib.io.tables import write_table
from brow_lib.papers.valstar2006.registration import register
from brow_lib.simulate.tracks import pulse
from brow_lib.simulate.videos import WarpedFace, london_faces
from brow_lib.tool.actions.measuring import measure
from brow_lib.tracking.finding import find_faces
from brow_lib.tracking.footage import follow_as_set
from brow_lib.tracking.mesh import fit_mesh

MESH = "mesh alone"
TIMES = np.arange(45) / 30
REST, APEX = np.s_[:15], np.s_[30:]  # frames
# Each motion: its actions' sizes in eye distances, and the points that it is judged by.
MOTIONS = {
    "raise": ({"raise": 0.1}, [0, 1, 2, 3]),
    "draw": ({"draw": 0.04}, [1, 2]),
    "frown": ({"draw": 0.04, "lower": 0.03}, [1, 2]),
    "smile": ({"smile": 0.1}, [8, 9]),
}
AXES = ("yaw", "pitch", "roll")


def follow(frames: Iterable[Frame], tracker: str) -> Track:
    if tracker != MESH:
        return follow_as_set(frames, TrackSettings(tracker=tracker))
    times, meshes = [], []
    for frame in frames:
        times.append(frame.time)
        meshes.append(fit_mesh(frame, meshes[-1].window) if meshes else find_faces(frame)[0])
    return Track.from_points(np.array(times), np.array([mesh.points for mesh in meshes]), MESH_VERTICES)


def turns() -> np.ndarray:
    """Two seconds each of a 15-degree nod, 30 degrees of yaw, 30 of pitch, and all three axes; then rest."""
    sizes = np.array([(0, 15, 0), (30, 0, 0), (0, 30, 0), (20, -15, 20)])
    swing = np.sin(np.arange(60) * np.pi / 30)
    return np.vstack([*(np.outer(swing, size) for size in sizes), np.zeros((10, 3))])


def on_warps(face: WarpedFace, videos: dict[str, list[Frame]], tracker: str) -> dict[str, float]:
    row = {}
    for name, (sizes, judged) in MOTIONS.items():
        points = follow(videos[name], tracker).points[:, :10]
        true = sum(size * face.displacement(action, points[0]) for action, size in sizes.items())[judged]
        moved = (points[APEX].mean(axis=0) - points[REST].mean(axis=0))[judged]
        row[f"{name}_followed"] = (moved * true).sum() / (true**2).sum()
    return row | {"jitter": np.sqrt(points[REST].var(axis=0).sum(axis=1)).mean() / face.eye_distance}


def on_head(face: WarpedFace, video: list[Frame], tracker: str) -> dict[str, float]:
    began = time.process_time()
    track = follow(video, tracker)
    row = {"frames_a_cpu_second": len(track) / (time.process_time() - began), "tracked": track.tracked.mean()}
    row["drift"] = np.linalg.norm(track.points[-1, :10] - track.points[0, :10], axis=1).mean() / face.eye_distance
    registered = register(track[:60])[1][:, :4, 1]
    row["nod_after_paper_registration"] = np.abs((registered - registered[0]).mean(axis=1)).max()
    actions = measure(track[:60], neutral=0).stretches[0].activations
    row["nod_after_our_registration"] = np.abs(actions["AU1"].level + actions["AU2"].level).max() / 2
    if tracker == "cylinder":
        found = np.column_stack([track.signals[axis] for axis in AXES])
        errors = np.nanmean(np.abs(found - found[0] - turns())[:240], axis=0)
        row |= {f"{axis}_error": error for axis, error in zip(AXES, errors, strict=True)}
    return row


def measure_face(face: WarpedFace) -> list[dict[str, object]]:
    cv2.setNumThreads(1)
    course = pulse(TIMES, 0.5, 0.9, 2, 3)
    videos = {
        name: list(face.frames(TIMES, {action: size * course for action, size in sizes.items()}))
        for name, (sizes, _) in MOTIONS.items()
    }
    head = list(turning_head(face.photo, np.arange(len(turns())) / 30, turns()))
    return [{"tracker": name} | on_warps(face, videos, name) | on_head(face, head, name) for name in (*TRACKERS, MESH)]


def main(folder: Path) -> None:
    measured = Parallel(-1)(delayed(measure_face)(face) for face in london_faces(folder, every=4))
    table = pd.DataFrame({"face": number} | row for number, rows in enumerate(measured) for row in rows)
    write_table(table.round(4), Path("data/trackers/motion.csv"))
    print(table.drop(columns="face").groupby("tracker").agg(["median", "min", "max"]).T.round(4).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]))

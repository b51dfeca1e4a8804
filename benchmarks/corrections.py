"""The CPU time in which one correction reaches the tables: in an hour of points, and in studies of 30 and 300."""

import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import brow_lib
from brow_lib.core.points import MESH_VERTICES, mean_shape
from brow_lib.core.tracks import Source, Track
from brow_lib.io.packed_tracks import write_packed
from brow_lib.simulate.tracks import pulse
from brow_lib.tool.events import Event
from brow_lib.tool.study.editing import change_marks
from brow_lib.tool.study.store import Study

RATE, CYCLE = 30, 3.6  # frames a second; seconds in which AU1, AU2 and AU12 each have an event
REPEATS = 3
BROW = Path(sys.executable).with_name("brow")


def simulated_track(seconds: int, seed: int) -> Track:
    times, names = np.arange(seconds * RATE) / RATE, tuple(MESH_VERTICES)
    points = mean_shape(names) + np.random.default_rng(seed).normal(0, 0.001, (len(times), len(names), 3))
    brows, smile = pulse(times % CYCLE, 0.8, 1.1, 1.5, 1.8), pulse(times % CYCLE, 2.2, 2.5, 3.0, 3.4)
    for index, name in enumerate(names):
        if "brow" in name:
            points[:, index, 1] -= 0.1 * brows
        elif "lip_corner" in name:
            points[:, index, :2] += np.outer(0.1 * smile, (1 if name.startswith("left") else -1, -1))
    return Track.from_points(times, 100 * points + (320, 200, 0), names, Source.FLOW)


def simulated_study(folder: Path, seconds: int, recordings: int = 1) -> Path:
    home = folder / f"{recordings} of {seconds} s"
    for seed in range(recordings):
        write_packed(simulated_track(seconds, seed), home / f"in/{seed}.track.npz")
    result = brow_lib.analyze(home / "in", home / "out")
    print(f"{home.name}: {len(result.events)} events", file=sys.stderr)
    return home / "out"


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def correction_costs(home: Path) -> list[float]:
    """The median through the command, which includes starting Python, and through a study that is open."""
    study, costs = Study(home), np.zeros((2, REPEATS))
    for number, place in enumerate(np.ndindex(costs.shape)):
        study.refresh()
        change_marks(study, study.faces[0], add=[Event("AU4", number, number + 0.5)])
        began = cpu_seconds()
        if place[0] == 0:
            subprocess.run([BROW, "analyze", "-o", home], check=True, capture_output=True)
        else:
            study.refresh()
        costs[place] = cpu_seconds() - began
    assert (study.tables().events["origin"] == "added").sum() == costs.size
    return list(np.median(costs, axis=1))


def main() -> None:
    with TemporaryDirectory() as scratch:
        sizes = {"an hour": (3600, 1), "30 recordings": (10, 30), "300 recordings": (10, 300)}
        costs = {name: correction_costs(simulated_study(Path(scratch), *size)) for name, size in sizes.items()}
    costs["300 over 30"] = list(np.divide(costs["300 recordings"], costs["30 recordings"]))
    print(f"{'CPU seconds':16} {'command':>8} {'Python':>8}")
    for name, (command, python) in costs.items():
        print(f"{name:16} {command:8.2f} {python:8.2f}")


if __name__ == "__main__":
    main()

"""Running `brow` on recordings with known raises, and editing its files as a coder would."""

from contextlib import contextmanager
from dataclasses import replace

import pandas as pd
import pympi
from faces import face, openface_table

from brow_lib.io.points_files import write_points
from brow_lib.tool.cli import main
from brow_lib.tool.study.store import Study


def brow(command, *arguments):
    jobs = ["--jobs", "1"] if command in ("analyze", "track", "evaluate", "train") else []
    return main([command, *map(str, arguments), *jobs])


def raises(path, starts=(1, 5), seconds=8, seed=0):
    """A points file in which the brows rise for 1.6 s from each start."""
    actions = [("raise", 0.1, (start, start + 0.4, start + 1.1, start + 1.6)) for start in starts]
    write_points(face(actions, seconds=seconds, seed=seed), path)
    return path


def pair(path):
    """An OpenFace file in which the left person raises the brows at 1 s, and the right one, who is larger, at 2 s."""
    left, right = (openface_table([("raise", 0.1, (t, t + 0.4, t + 1, t + 1.5))]) for t in (1, 2))
    right = right.assign(face_id=1, **{name: right[name] + 600 for name in right if name.startswith("x_")})
    right = right.assign(**{name: 1.1 * right[name] for name in right if name.startswith(("x_", "y_"))})
    pd.concat([left, right]).sort_values(["frame", "face_id"]).to_csv(path, index=False)
    return path


def table(folder, name):
    return pd.read_csv(folder / f"{name}.csv", dtype={"recording": str})


def starts(folder, action, recording=None):
    """To the nearest half second."""
    events = table(folder, "events")
    own = events[(events["action"] == action) & (recording is None or events["recording"] == recording)]
    return ((own["start"] * 2).round() / 2).tolist()


def rate(folder, name, **cells):
    """Give a recording these cells of recordings.csv, as if its footage had earned them."""
    study = Study(folder)
    for own in study.records[name].faces:
        results = study.results(own)
        replace(results, row=results.row | cells).save(own.row.folder / own.results)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@contextmanager
def in_elan(path):
    document = pympi.Eaf(str(path))
    yield document
    document.to_file(str(draft := path.with_name("draft")))
    draft.replace(path)


def add_frown(path, start=3.0):
    with in_elan(path) as document:
        document.add_annotation("AU4", round(start * 1000), round(start * 1000) + 400, "both")
    return path.read_bytes()

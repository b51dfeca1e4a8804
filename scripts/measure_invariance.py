"""How far changes that are not the face's move a verdict: python scripts/measure_invariance.py PEDFE_FOLDER

Each clip is changed as a video, encoded, tracked afresh, and judged by a model that never saw its person.
"""

import sys
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from training.footage import Pictures, dimmed, encode, flickering, on_a_backdrop, pictures_of

from brow_lib.core.verdicts import LABELS
from brow_lib.io.corpora import pedfe
from brow_lib.io.tables import write_table
from brow_lib.tool.evaluation.cross_validation import open_corpus
from brow_lib.tool.verdicts.wholeface import WholeFaceModel
from brow_lib.tracking.sources import track

LONGEST, EVERY = 3.0, 20  # of the clips of up to so many seconds, which is about half, one in so many


def retakes(pictures: Pictures, rate: Fraction) -> dict[str, tuple[Pictures, Fraction]]:
    second = round(rate)
    rest = pictures[:1] * round(7.5 * rate)
    changed = {
        "encoded again": pictures,
        "1 s of rest in front": pictures[:1] * second + pictures,
        "1 s held at the end": pictures + pictures[-1:] * second,
        "within 15 s of rest": rest + pictures + pictures[::-1] + rest,
        "dimmed": dimmed(pictures),
        "flickering": flickering(pictures, rate),
        "on another background": [on_a_backdrop(picture) for picture in pictures],
    }
    slower = [pictures[round(number)] for number in np.arange(0, len(pictures) - 0.5, float(rate) / 20)]
    return {name: (frames, rate) for name, frames in changed.items()} | {
        "at 20 frames a second": (slower, Fraction(20))
    }


def changes(path: Path, model: WholeFaceModel) -> list[tuple[str, float, bool]]:
    """No probability counts as a half."""
    original, rows = model.judge_track(track(path)), []
    with TemporaryDirectory() as scratch:
        for name, retake in retakes(*pictures_of(path)).items():
            verdict = model.judge_track(track(encode(*retake, Path(scratch, "retake.mp4"))))
            moved = np.ptp(np.nan_to_num([verdict.p_spontaneous, original.p_spontaneous], nan=0.5))
            rows.append((name, moved, {verdict.label, original.label} == set(LABELS)))
    return rows


def main(folder: Path) -> None:
    corpus, videos = open_corpus(Path("data/pedfe/manifest.csv"), None), pedfe(folder)
    brief = {name.split(".")[0] for name, one in corpus.tracks.items() if one.duration <= LONGEST}
    tested = videos[[path.stem in brief for path in videos["path"]]][::EVERY]
    described, tasks = WholeFaceModel.describe(corpus.clips, corpus.tracks, -1), []
    for person, theirs in tested.groupby("subject"):
        model = WholeFaceModel.fit(corpus.clips[corpus.clips["subject"] != str(person)], described)
        tasks += [delayed(changes)(path, model) for path in theirs["path"]]
    rows = pd.DataFrame(
        [row for of_clip in Parallel(-1)(tasks) for row in of_clip], columns=["change", "moved", "opposite"]
    )
    table = rows.groupby("change", sort=False).agg(
        clips=("moved", "size"),
        median=("moved", "median"),
        nine_in_ten_under=("moved", lambda moved: moved.quantile(0.9)),
        opposite_verdicts=("opposite", "sum"),
    )
    write_table(table.round(3).reset_index(), Path("data/model/invariance.csv"))
    print(table.round(3))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

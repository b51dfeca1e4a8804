"""Run the brow experiment once with each tracker: python scripts/compare_trackers.py PEDFE_FOLDER"""

import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import GroupKFold, cross_val_predict

from brow_lib.core.parallel import run_each
from brow_lib.core.settings import TRACKERS, TrackSettings
from brow_lib.core.tracks import Track
from brow_lib.core.verdicts import verdicts_from
from brow_lib.io.corpora import pedfe
from brow_lib.io.tables import write_table
from brow_lib.learn.validation import summarise
from brow_lib.papers.valstar2006.classifiers import fuse, leave_people_out
from brow_lib.papers.valstar2006.registration import register
from brow_lib.tracking.keeping import cached_track
from brow_lib.verdicts.paper_models import ValstarModel

HOME = Path("data/trackers")
EVERY = 2
Tracks = dict[str, Track]


def track_all(clips: pd.DataFrame, tracker: str) -> Tracks:
    settings = TrackSettings(tracker=tracker)
    tasks = {row.recording: (row.path, settings, Path("results/cache")) for row in clips.itertuples()}
    return {
        name: found for name, found in run_each(cached_track, tasks, progress=True).items() if isinstance(found, Track)
    }


def segments_of(clips: pd.DataFrame, tracks: Tracks) -> pd.DataFrame:
    """From an AU detector trained with this tracker's noise, as each of the paper's labs would have had."""
    described = ValstarModel.describe(clips.assign(annotations=""), tracks, jobs=-1)
    return pd.concat([clip.segments.assign(recording=name) for name, clip in described.items()])


def experiment(clips: pd.DataFrame, segments: pd.DataFrame) -> pd.DataFrame:
    segments = segments.merge(clips[["recording", "subject", "label"]])
    return fuse(clips, segments, leave_people_out(segments)[0])


def roughness(track: Track) -> np.ndarray:
    """How each registered point jitters and wanders, which says nothing of how an expression came about."""
    points = register(track)[1].reshape(-1, 16)
    points = np.pad(points, ((0, 3), (0, 0)), mode="edge") if len(points) < 4 else points
    return np.concatenate([np.median(np.abs(np.diff(points, order, axis=0)), axis=0) for order in (1, 2, 3)])


def as_classes(tables: list[pd.DataFrame], pair: tuple[str, str]) -> pd.DataFrame:
    """The two trackers' versions of each clip as separate recordings."""
    return pd.concat(
        [table.assign(recording=table["recording"] + name) for table, name in zip(tables, pair, strict=True)],
        ignore_index=True,
    )


def main(folder: Path) -> None:
    clips = pedfe(folder)[::EVERY]
    clips = clips.assign(recording=[path.stem for path in clips["path"]])
    tracks = {tracker: track_all(clips, tracker) for tracker in TRACKERS}
    segments = {tracker: segments_of(clips, tracked) for tracker, tracked in tracks.items()}
    verdicts = {tracker: experiment(clips, table) for tracker, table in segments.items()}
    rows = []
    for tracker, judged in verdicts.items():
        both_judged = (judged["verdict"] != "undetermined") & (verdicts["flow"]["verdict"] != "undetermined")
        about = {
            "tracker": tracker,
            "tracked_share": np.concatenate([track.tracked for track in tracks[tracker].values()]).mean(),
            "segments": len(segments[tracker]),
            "agreement_with_flow": (judged["verdict"] == verdicts["flow"]["verdict"])[both_judged].mean(),
        }
        rows.append(about | summarise(judged))
    write_table(pd.DataFrame(rows).round(3), HOME / "experiment.csv")

    rows = []
    shared = clips[clips["recording"].isin(set.intersection(*map(set, tracks.values())))]
    for pair in combinations(TRACKERS, 2):
        # The first tracker's tracks are called posed and the second's spontaneous, whatever the clip shows.
        twice = as_classes([shared.assign(label=label) for label in ("posed", "spontaneous")], pair)
        rough = [roughness(tracks[tracker][name]) for tracker in pair for name in shared["recording"]]
        trees, second = ExtraTreesClassifier(200, random_state=0), twice["label"] == "spontaneous"
        called = cross_val_predict(trees, rough, second, groups=twice["subject"], cv=GroupKFold(10))
        classifiers = {
            "the paper's method": experiment(twice, as_classes([segments[tracker] for tracker in pair], pair)),
            "trees on the points' roughness": twice.assign(verdict=verdicts_from(called - 0.5)),
        }
        rows += [
            {"trackers": " or ".join(pair), "classifier": name} | summarise(judged)
            for name, judged in classifiers.items()
        ]
    write_table(pd.DataFrame(rows).round(3), HOME / "identity.csv")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

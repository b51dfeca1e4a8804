"""Both papers' results under other readings and trackers: python scripts/measure_readings.py PEDFE_FOLDER WORK_FOLDER

It writes data/readings.csv, and the trackers' experiment.csv and identity.csv. Notebook 7 changes the smile paper's
settings itself, which is quick.
"""

import sys
from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import GroupKFold, cross_val_predict

from brow_lib.core.parallel import run_each
from brow_lib.core.settings import TRACKERS, TrackSettings
from brow_lib.core.tracks import Track
from brow_lib.core.verdicts import UNDETERMINED, verdicts_from
from brow_lib.io.corpora import pedfe
from brow_lib.io.tables import write_table
from brow_lib.learn.validation import summarise
from brow_lib.papers import cohn2004, score_draws, valstar2006
from brow_lib.papers.valstar2006 import BrowSettings
from brow_lib.tool.actions.corpus_segments import corpus_segments
from brow_lib.tool.evaluation.cross_validation import open_corpus
from brow_lib.tracking.keeping import cached_track

DATA = Path("data")
AFTER_THE_DETECTOR = ("maxima", "tied_order", "screening", "parameters_kept", "kernel_widths", "confidence")
Tracks = dict[str, Track]


class BrowExperiment:
    """Notebooks 1-5 on one tracker's tracks."""

    def __init__(self, clips: pd.DataFrame, tracks: Tracks) -> None:
        self.clips, self.tracks = clips[["recording", "subject", "label"]], tracks
        self.detectors, self.segments = cache(self._detectors), cache(self._segments)

    def _detectors(self, settings: BrowSettings) -> dict:
        stills = valstar2006.read_stills(DATA / "stills/codes.csv", self.clips)
        teachers = valstar2006.training_clips(stills, self.tracks, settings=settings)
        return valstar2006.detectors_by_person(self.clips["subject"].drop_duplicates(), *teachers, settings=settings)

    def _segments(self, settings: BrowSettings) -> pd.DataFrame:
        detectors = self.detectors(
            replace(settings, **{name: getattr(BrowSettings, name) for name in AFTER_THE_DETECTOR})
        )
        segments = valstar2006.describe_corpus(self.clips, self.tracks, detectors, settings)
        if settings.screening == "none":
            return segments
        return valstar2006.correctly_coded(segments, corpus_segments(self.tracks))

    def to_the_letter(self, coded: pd.DataFrame) -> list[pd.DataFrame]:
        """The design of that name in notebook 6, whose coder's segments are `coded`."""
        letter = BrowSettings().to_the_letter()
        stills = valstar2006.read_stills(DATA / "stills/codes.csv", self.clips.query("label == 'posed'"))
        teachers = valstar2006.training_clips(stills, self.tracks, settings=letter)
        detectors = valstar2006.detectors_by_person(self.clips["subject"].drop_duplicates(), *teachers, settings=letter)
        segments = valstar2006.describe_corpus(self.clips, self.tracks, detectors, letter)
        return valstar2006.judge_matched(self.clips, valstar2006.correctly_coded(segments, coded), 5, settings=letter)

    def verdicts(self, settings: BrowSettings) -> pd.DataFrame:
        return valstar2006.judge_clips(self.clips, self.segments(settings), settings=settings)


def track_all(folder: Path, tracker: str, cache_folder: Path) -> Tracks:
    tasks = {path.stem: (path, TrackSettings(tracker=tracker), cache_folder) for path in pedfe(folder)["path"]}
    found = run_each(cached_track, tasks, progress=True)
    return {name: track for name, track in found.items() if isinstance(track, Track)}


def roughness(track: Track) -> np.ndarray:
    """How each registered point jitters and wanders, which says nothing of how an expression came about."""
    points = valstar2006.register(track)[1].reshape(-1, 16)
    points = np.pad(points, ((0, 3), (0, 0)), mode="edge") if len(points) < 4 else points
    return np.concatenate([np.median(np.abs(np.diff(points, order, axis=0)), axis=0) for order in (1, 2, 3)])


def as_classes(tables: list[pd.DataFrame], pair: tuple[str, str]) -> pd.DataFrame:
    """The two trackers' versions of each clip as separate recordings."""
    return pd.concat(
        [table.assign(recording=table["recording"] + name) for table, name in zip(tables, pair, strict=True)],
        ignore_index=True,
    )


def telling_trackers_apart(experiments: dict[str, BrowExperiment]) -> pd.DataFrame:
    """The first tracker's tracks are called posed and the second's spontaneous, whatever the clip shows."""
    clips, rows = experiments["flow"].clips, []
    shared = clips[clips["recording"].isin(set.intersection(*(set(one.tracks) for one in experiments.values())))]
    for pair in combinations(TRACKERS, 2):
        twice = as_classes([shared.assign(label=label) for label in ("posed", "spontaneous")], pair)
        rough = [roughness(experiments[tracker].tracks[name]) for tracker in pair for name in shared["recording"]]
        trees, second = ExtraTreesClassifier(200, random_state=0), twice["label"] == "spontaneous"
        called = cross_val_predict(trees, rough, second, groups=twice["subject"], cv=GroupKFold(10))
        segments = as_classes([experiments[tracker].segments(BrowSettings()) for tracker in pair], pair)
        classifiers = {
            "the paper's method": valstar2006.judge_clips(twice, segments, folds=10),
            "trees on the points' roughness": twice.assign(verdict=verdicts_from(called - 0.5)),
        }
        rows += [
            {"trackers": " or ".join(pair), "classifier": name} | summarise(judged)
            for name, judged in classifiers.items()
        ]
    return pd.DataFrame(rows)


def by_tracker(experiments: dict[str, BrowExperiment], verdicts: dict[str, pd.DataFrame]) -> pd.DataFrame:
    rows, with_flow = [], verdicts["flow"]["verdict"]
    for tracker, experiment in experiments.items():
        given = verdicts[tracker]["verdict"]
        about = {
            "tracker": tracker,
            "tracked_share": np.concatenate([track.tracked for track in experiment.tracks.values()]).mean(),
            "segments": len(experiment.segments(BrowSettings())),
            "agreement_with_flow": (given == with_flow)[(given != UNDETERMINED) & (with_flow != UNDETERMINED)].mean(),
        }
        rows.append(about | summarise(verdicts[tracker]))
    return pd.DataFrame(rows)


def main(folder: Path, work: Path) -> None:
    corpus, rows = open_corpus(DATA / "pedfe/manifest.csv", None), []

    def report(paper: str, setting: str, value: str, *draws: pd.DataFrame) -> None:
        rows.append({"paper": paper, "setting": setting, "value": value} | score_draws(draws))
        print(f"{paper}, {setting}={value}: {rows[-1]['balanced_accuracy']:.1%}", flush=True)

    experiments = {"flow": BrowExperiment(corpus.clips, corpus.tracks)}
    for name, value, settings in BrowSettings().readings():
        report("brows", name, value, experiments["flow"].verdicts(settings))

    experiments |= {name: BrowExperiment(corpus.clips, track_all(folder, name, work)) for name in TRACKERS[1:]}
    verdicts = {tracker: experiment.verdicts(BrowSettings()) for tracker, experiment in experiments.items()}
    viewed = cohn2004.viewing_conditions(corpus.clips, corpus.tracks)  # so that every tracker has the same smiles
    for tracker, experiment in experiments.items():
        report("brows", "tracker", tracker, verdicts[tracker])
        smiles = cohn2004.judge_tracks(
            viewed.query("emotion == 'happiness'"), experiment.tracks, cohn2004.SmileSettings()
        )
        report("smiles", "tracker", tracker, smiles)
    coded = pd.read_csv(DATA / "pedfe/segments.csv")
    for tracker in TRACKERS[1:]:
        report("brows", "to the letter, tracker", tracker, *experiments[tracker].to_the_letter(coded))
    write_table(pd.DataFrame(rows).round(3), DATA / "readings.csv")
    write_table(by_tracker(experiments, verdicts).round(3), DATA / "trackers/experiment.csv")
    write_table(telling_trackers_apart(experiments).round(3), DATA / "trackers/identity.csv")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

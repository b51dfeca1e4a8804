"""Measuring a recipe on people whom it has not seen, with each clip as it was given and trimmed in other ways.

Each way of trimming is a cut: `AS_CUT`, or one of `RECUTS`, which leave more still face around the same movement.
A verdict that follows the cut says nothing of a recording that is trimmed otherwise.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from sklearn.preprocessing import StandardScaler

from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.tracks import Track
from brow_lib.core.verdicts import Verdict
from brow_lib.io.manifests import check_trainable, read_manifest
from brow_lib.learn.validation import folds_by_person
from brow_lib.tool.verdicts.features import Description
from brow_lib.tool.verdicts.model import Recipe
from brow_lib.tracking.keeping import corpus_tracks

AS_CUT = "as cut"
_PADDING_SECONDS = 1.0
_LONG_REST_SECONDS = 15.0
_DEFAULT_FRAME_SECONDS = 1 / 30  # for a single picture, which has no frame rate
MAX_FOLDS = 50  # up to this many people, each is a fold of their own
_NO_TRACK = Verdict(np.nan, "no face was tracked")


@dataclass(frozen=True)
class Corpus:
    clips: pd.DataFrame
    tracks: dict[str, Track]
    failures: dict[str, InputError]


def open_corpus(manifest: Path, cache: Path | None, jobs: int = -1, progress: bool = False) -> Corpus:
    """Read a manifest and track its recordings. The whole manifest is checked before anything is tracked."""
    clips = read_manifest(manifest)
    check_trainable(clips, manifest)
    found = corpus_tracks(clips, cache, jobs, progress)
    failures = {name: result for name, result in found.items() if isinstance(result, InputError)}
    if failures and len(failures) == len(found):
        raise BrowError("\n".join(str(error) for error in failures.values()))
    readable = clips[~clips["recording"].isin(failures)]
    check_trainable(readable, f"{manifest} (without {len(failures)} unreadable rows)")
    tracks = {name: result for name, result in found.items() if isinstance(result, Track)}
    return Corpus(clips, tracks, failures)


def cross_validate(
    recipe: type[Recipe],
    clips: pd.DataFrame,
    described: Mapping[str, Any],
    *,
    recut: Mapping[str, Track] | None = None,
    folds: int | None = None,
    jobs: int = -1,
) -> pd.DataFrame:
    """Judge each recording with a model that never saw its person.

    Parameters
    ----------
    recipe
        A model's class, such as `WholeFaceModel`.
    clips : DataFrame
        The manifest's rows.
    described : mapping
        By recording, what `recipe.describe` gave.
    recut : mapping of str to Track, optional
        These recordings are also judged under each of `RECUTS`, and measured afresh for that.
    folds : int, optional
        By default one for each person, up to 50.
    jobs : int
        The number of cores to use; -1 is all.

    Returns
    -------
    DataFrame
        A row for each `recording` and `cut`, with `p_spontaneous` (NaN where there is none), `verdict` and `reason`.
    """
    clips = clips.assign(fold=folds_by_person(clips["subject"], folds or MAX_FOLDS))
    usable = clips[clips["recording"].isin(described)]
    tracks = recut or {}
    with parallel_config(backend="loky", inner_max_num_threads=1):
        # Each worker gets one batch of folds, because every batch carries a copy of the whole corpus.
        batches = np.array_split(usable["fold"].unique(), effective_n_jobs(jobs))
        done = Parallel(jobs)(delayed(_judge_folds)(recipe, usable, described, tracks, batch) for batch in batches)
    judged: dict[tuple[str, str], Verdict] = {}
    for batch_verdicts in done:
        judged |= batch_verdicts
    cuts = [AS_CUT, *RECUTS] if tracks else [AS_CUT]
    untracked = set(clips["recording"]) - set(described)
    for name in untracked:
        for cut in cuts:
            judged[name, cut] = _NO_TRACK
    rows = [
        (name, cut, round(verdict.p_spontaneous, 4), verdict.label, verdict.reason)
        for (name, cut), verdict in judged.items()
    ]
    table = pd.DataFrame(rows, columns=["recording", "cut", "p_spontaneous", "verdict", "reason"])
    return clips[["recording", "subject", "dataset", "fold", "label"]].merge(table)


def as_cut(predictions: pd.DataFrame) -> pd.DataFrame:
    """A row for each recording: its verdict as it was cut."""
    return predictions[predictions["cut"] == AS_CUT].drop(columns="cut").reset_index(drop=True)


def standardise_within_people(clips: pd.DataFrame, described: Mapping[str, Description]) -> dict[str, Description]:
    """Turn the measures into z-scores within each person. This uses no label, but needs the person's other clips."""
    standard = dict(described)
    usable = clips[clips["recording"].isin(described)]
    for _, names in usable.groupby("subject")["recording"]:
        moving = [name for name in names if described[name].movements]
        if not moving:
            continue
        scaler = StandardScaler().fit(np.vstack([described[name].measures for name in moving]))
        for name in moving:
            description = described[name]
            measures = scaler.transform(description.measures)
            copies = scaler.transform(description.disturbed)
            standard[name] = replace(description, measures=measures, disturbed=copies)
    return standard


def _judge_folds(
    recipe: type[Recipe],
    clips: pd.DataFrame,
    described: Mapping[str, Any],
    tracks: Mapping[str, Track],
    folds: np.ndarray,
) -> dict[tuple[str, str], Verdict]:
    """The verdicts on these folds, by recording and cut."""
    judged = {}
    for fold in folds:
        training = clips[clips["fold"] != fold]
        held_out = clips[clips["fold"] == fold]
        if training["label"].nunique() < 2:
            raise BrowError("one fold holds every person of a class. Ask for more folds")
        model = recipe.fit(training, described)
        for name in held_out["recording"]:
            judged[name, AS_CUT] = model.judge_described(described[name])
            if name in tracks:
                for cut, recut in RECUTS.items():
                    judged[name, cut] = model.judge_track(recut(tracks[name]))
    return judged


def with_rest_in_front(track: Track) -> Track:
    """The first frame with a face is shown for a second more."""
    rows = _tracked_span(track)
    rest = _repeated(track, rows[0], _PADDING_SECONDS)
    return _replayed(track, np.concatenate([rest, rows]))


def held_at_the_end(track: Track) -> Track:
    """The last frame with a face is shown for a second more."""
    rows = _tracked_span(track)
    held = _repeated(track, rows[-1], _PADDING_SECONDS)
    return _replayed(track, np.concatenate([rows, held]))


def within_rest(track: Track) -> Track:
    """The face returns the way that it came, and its first frame fills 15 s around that."""
    rows = _tracked_span(track)
    rest = _repeated(track, rows[0], _LONG_REST_SECONDS / 2)
    return _replayed(track, np.concatenate([rest, rows, rows[::-1], rest]))


RECUTS: dict[str, Callable[[Track], Track]] = {
    "1 s of rest in front": with_rest_in_front,
    "1 s held at the end": held_at_the_end,
    "within 15 s of rest": within_rest,
}


def _tracked_span(track: Track) -> np.ndarray:
    first, last = np.flatnonzero(track.tracked)[[0, -1]]
    return np.arange(first, last + 1)


def _repeated(track: Track, row: int, seconds: float) -> np.ndarray:
    frames = round(seconds / (track.step or _DEFAULT_FRAME_SECONDS))
    return np.full(frames, row)


def _replayed(track: Track, rows: np.ndarray) -> Track:
    """A track of these rows in turn, at their original intervals. A repeated row lasts one usual frame."""
    intervals = np.abs(np.diff(track.times[rows], prepend=track.times[rows[0]]))
    times = np.where(intervals > 0, intervals, track.step or _DEFAULT_FRAME_SECONDS).cumsum()
    return replace(track[rows], times=times - times[0], frames=np.arange(len(rows)))

"""Our model: posed or spontaneous, from the movements of the whole face."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from brow_lib.core.errors import BrowError, MeasureError
from brow_lib.core.tracks import Track
from brow_lib.core.verdicts import LABELS, Verdict, pooled
from brow_lib.learn.kernels import KernelMachine, fit_kernel_ridge
from brow_lib.tool.actions.measuring import Measured, measure
from brow_lib.tool.verdicts.channels import as_tier, shared_tiers, tiers_of
from brow_lib.tool.verdicts.features import (
    Description,
    describe_again,
    describe_person,
    describe_recording,
    emphasis_of,
    part_and_kind,
)
from brow_lib.tool.verdicts.model import Recipe, machine_arrays
from brow_lib.tool.verdicts.movements import TALKING, Movement, why_not_judged

UNFAMILIAR = "the movement is unlike the training data"
UNKNOWN_KIND = "the model has not learned from this kind of movement ({})"
STILL = "no facial expression was seen"
NO_ACTION = "no expression was seen to set in, or the lips only part"
UNCHANGED = "the points move but the face looks the same, as when a picture is turned"
_MAX_TRAINING_MOVEMENTS = 2000  # fitting grows with their cube
_FAMILIAR_PERCENTILE = 99.5  # of the distances between people's movements, up to which a new one is familiar
_SAME_MOVEMENT = 0.12  # the share of that squared distance within which it is a training movement, tracked afresh
_PEOPLE_FOR_A_KIND = 5  # who must have shown a kind of movement, or half of the people in a smaller corpus
_MIN_TALKING_SHARE = 0.15  # the share of each class's movements that must be made while talking for such to be judged
_DRIVERS = 4  # the groups of measures that a verdict names
_DRIVER_MOVEMENTS = 20  # the heaviest movements, from which they are worked out
_BATCH = 200  # movements judged at once, so that memory does not grow with the recording


class _TrainingMovement(NamedTuple):
    recording: int
    row: int  # of the recording's measures
    subject: str
    label: str
    is_talking: bool
    kind: str
    weight: float


def _movement_table(recordings: Sequence[Description], subjects: Sequence[str], labels: Sequence[str]) -> pd.DataFrame:
    """A `_TrainingMovement` for each movement that is not in doubt."""
    rows = []
    for number, recording in enumerate(recordings):
        subject = subjects[number]
        label = labels[number]
        for row, (movement, weight) in enumerate(zip(recording.movements, recording.weights, strict=True)):
            if not movement.doubt:
                rows.append(_TrainingMovement(number, row, subject, label, movement.is_talking, movement.kind, weight))
    return pd.DataFrame(rows, columns=_TrainingMovement._fields)


def _known_kinds(movements: pd.DataFrame) -> tuple[str, ...]:
    """The kinds of movement that enough people showed, and in both classes."""
    min_people = min(_PEOPLE_FOR_A_KIND, movements["subject"].nunique() / 2)
    shown = movements.groupby("kind")[["subject", "label"]].nunique()
    is_known = (shown["subject"] >= min_people) & (shown["label"] == len(LABELS))
    return tuple(kind for kind in shown.index[is_known] if kind)


@dataclass(frozen=True)
class TrainingSet:
    """A row for each movement, and another for its disturbed copy."""

    names: tuple[str, ...]  # of the measures
    measures: np.ndarray
    is_spontaneous: np.ndarray
    subjects: np.ndarray
    weights: np.ndarray  # a recording's add up to the same, however many movements it has
    has_speech: bool
    kinds: tuple[str, ...]  # of movement, which enough people showed, and in both classes

    @classmethod
    def of(cls, recordings: Sequence[Description], subjects: Sequence[str], labels: Sequence[str]) -> Self:
        rows = _movement_table(recordings, subjects, labels)
        if rows["label"].nunique() < len(LABELS):
            raise BrowError("too few recordings of each class show a facial action setting in, which wholeface needs")
        talking_shares = rows.groupby("label")["is_talking"].mean()
        has_speech = bool(talking_shares.min() >= _MIN_TALKING_SHARE)
        kinds = _known_kinds(rows)

        stride = len(rows) // _MAX_TRAINING_MOVEMENTS + 1
        rows = rows.iloc[::stride]
        weights = rows["weight"] / rows.groupby("recording")["weight"].transform("sum")
        places = rows[["recording", "row"]].to_numpy().tolist()
        measures = [recordings[number].measures[row] for number, row in places]
        copies = [recordings[number].disturbed[row] for number, row in places]
        return cls(
            names=recordings[rows["recording"].iloc[0]].names,
            measures=np.array(measures + copies),
            is_spontaneous=np.tile(rows["label"] == "spontaneous", 2),
            subjects=np.tile(rows["subject"].to_numpy(str), 2),
            weights=np.tile(weights, 2),
            has_speech=has_speech,
            kinds=kinds,
        )


@dataclass(frozen=True)
class Classifier:
    names: tuple[str, ...]  # of the measures that it reads
    machine: KernelMachine
    reach: float  # the squared distance from every training movement beyond which one is unfamiliar
    judges_speech: bool
    kinds: tuple[str, ...] | None  # of movement, that it learned from; a file of version 0.2.0 does not say

    @classmethod
    def fit(cls, rows: TrainingSet) -> Self:
        movement_numbers = np.arange(len(rows.measures) // 2)
        machine, nearest = fit_kernel_ridge(
            rows.measures,
            rows.is_spontaneous,
            rows.subjects,
            weights=rows.weights,
            cases=np.tile(movement_numbers, 2),  # a movement and its disturbed copy are one case
            emphasis=emphasis_of(rows.names),
        )
        reach = float(np.percentile(nearest, _FAMILIAR_PERCENTILE))
        return cls(rows.names, machine, reach, rows.has_speech, rows.kinds)

    def judge(self, described: Description) -> tuple[np.ndarray, np.ndarray]:
        """Each movement's log-odds of being spontaneous, and its distance from the training data over `reach`."""
        count = len(described.measures)
        log_odds = []
        nearest = []
        for batch in np.array_split(np.arange(count), count // _BATCH + 1):
            distances = self._distances(self._standard(described, batch))
            log_odds.append(self.machine.score_distances(distances))
            nearest.append(distances.min(axis=1))
        return np.concatenate(log_odds), np.concatenate(nearest) / self.reach

    def why_unknown(self, movement: Movement) -> str:
        """Why it knows nothing of this movement, or empty."""
        if movement.doubt:
            return movement.doubt
        if movement.is_talking and not self.judges_speech:
            return TALKING
        if movement.kind and self.kinds is not None and movement.kind not in self.kinds:
            return UNKNOWN_KIND.format(movement.kind)
        return ""

    def drivers(self, described: Description, weights: np.ndarray) -> list[tuple[str, float]]:
        """The groups of measures that would change the pooled log-odds most if they were average."""
        heaviest = np.argsort(-weights)[:_DRIVER_MOVEMENTS]
        shares = weights[heaviest] / weights[heaviest].sum()
        rows = self._standard(described, heaviest)
        distances = self._distances(rows)
        log_odds = self.machine.score_distances(distances)
        pushes = {}
        for group, columns in self._groups.items():
            in_group = rows[:, columns]
            vectors = self.machine.vectors[:, columns]
            # An average measure is 0 once standardised, so its terms drop out of the squared distances.
            distances_if_average = distances - (in_group**2).sum(axis=1)[:, None] + 2 * in_group @ vectors.T
            push = log_odds - self.machine.score_distances(distances_if_average)
            pushes[group] = round(float(shares @ push), 2)
        strongest = sorted(pushes, key=lambda group: -abs(pushes[group]))[:_DRIVERS]
        return [(group, pushes[group]) for group in strongest]

    def _standard(self, described: Description, movements: np.ndarray) -> np.ndarray:
        measures = described.measures[movements]
        if described.names != self.names:
            columns = pd.Index(described.names).get_indexer(self.names)
            if (columns < 0).any():
                first_missing = self.names[columns.argmin()]
                channel = first_missing.split(":")[0]
                raise MeasureError(f"it lacks {channel}, which the model needs")
            measures = measures[:, columns]
        return self.machine.standardise(measures).astype(np.float32)

    def _distances(self, rows: np.ndarray) -> np.ndarray:
        return (rows**2).sum(axis=1)[:, None] - 2 * rows @ self.machine.vectors.T + self._squared_lengths

    @cached_property
    def _squared_lengths(self) -> np.ndarray:
        return (self.machine.vectors**2).sum(axis=1)

    @cached_property
    def _groups(self) -> dict[str, np.ndarray]:
        """The columns of each group of measures, by its name for the user."""
        group_names = []
        for name in self.names:
            part, kind = part_and_kind(name)
            group_names.append(f"{part}: position" if kind == "shape" else f"{part}: {kind} of movement")
        groups = pd.Series(group_names)
        return groups.groupby(groups).indices


@dataclass
class WholeFaceModel(Recipe):
    recipe = "wholeface"
    heads: dict[str, Classifier]  # by tier, richest first
    cards: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def describe(
        cls, clips: pd.DataFrame, tracks: Mapping[str, Track], jobs: int, tier: str | None = None
    ) -> dict[str, Description]:
        """In the richest tier that every track has, so that no model can tell the classes by their trackers' extras."""
        tier = tier or shared_tiers(tracks.values())[0]
        tracked_clips = clips[clips["recording"].isin(tracks)]
        names_by_person = tracked_clips.groupby("subject")["recording"].agg(list)
        tracks_by_person = [[tracks[name] for name in names] for names in names_by_person]
        found = Parallel(jobs)(delayed(describe_person)(own_tracks, tier) for own_tracks in tracks_by_person)
        described: dict[str, Description] = {}
        for names, descriptions in zip(names_by_person, found, strict=True):
            described.update(zip(names, descriptions, strict=True))
        return described

    @classmethod
    def fit(cls, clips: pd.DataFrame, described: Mapping[str, Description]) -> Self:
        recordings = [described[name] for name in clips["recording"]]
        rows = TrainingSet.of(recordings, clips["subject"].tolist(), clips["label"].tolist())
        return cls({recordings[0].tier: Classifier.fit(rows)})

    def judge(self, track: Track, measured: Measured) -> tuple[Verdict, list[Verdict]]:
        return self.judge_prepared(self.prepare(track, measured), lambda: track, measured)

    def prepare(self, track: Track, measured: Measured) -> dict[str, np.ndarray]:
        return describe_recording(track, measured, self._tier_for(track)).to_arrays()

    def judge_prepared(
        self, prepared: Mapping[str, np.ndarray], read_track: Callable[[], Track], measured: Measured
    ) -> tuple[Verdict, list[Verdict]]:
        """Each event has the verdict of the movement in which it sets in."""
        described = describe_again(Description.from_arrays(prepared), read_track, measured)
        whole, each = self._verdicts(described)
        events = [Verdict(np.nan, reason, described.tier) for reason in why_not_judged(measured)]
        for movement, verdict in zip(described.movements, each, strict=True):
            for row in movement.events:
                events[row] = verdict
        if np.isfinite(whole.p_spontaneous):
            is_judged = np.isfinite([verdict.p_spontaneous for verdict in each])
            weights = np.where(is_judged, described.weights, 0.0)
            whole = replace(whole, drivers=self.heads[described.tier].drivers(described, weights))
        return whole, events

    def judge_described(self, described: Description) -> Verdict:
        whole, _ = self._verdicts(described)
        return whole

    def judge_track(self, track: Track) -> Verdict:
        tier = self._tier_for(track)
        measured = measure(as_tier(track, tier))
        return self.judge_described(describe_recording(track, measured, tier))

    def _tier_for(self, track: Track) -> str:
        return next(tier for tier in tiers_of(track) if tier in self.heads)

    def _verdicts(self, described: Description) -> tuple[Verdict, list[Verdict]]:
        """On the recording, and on each movement."""
        if not described.movements:
            return Verdict(np.nan, STILL, described.tier), []
        classifier = self.heads[described.tier]
        log_odds, distances = classifier.judge(described)
        looks_unchanged = described.looks_unchanged()
        each = []
        for row, movement in enumerate(described.movements):
            verdict = Verdict.from_log_odds(log_odds[row], described.tier)
            why_unknown = classifier.why_unknown(movement)
            if why_unknown:
                verdict = Verdict(np.nan, why_unknown, described.tier)
            elif looks_unchanged[row]:
                verdict = Verdict(np.nan, UNCHANGED, described.tier)
            elif movement.doubt_of_silence and not classifier.judges_speech:
                verdict = replace(verdict, reason=movement.doubt_of_silence)
            elif distances[row] > 1:
                verdict = replace(verdict, reason=UNFAMILIAR)
            elif not movement.kind:
                verdict = replace(verdict, reason=NO_ACTION)
            each.append(replace(verdict, is_from_training=bool(distances[row] < _SAME_MOVEMENT)))
        whole = pooled(each, described.weights)
        is_from_training = any(verdict.is_from_training for verdict in each)
        return replace(whole, is_from_training=is_from_training), each

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        stored = {}
        machines = {}
        for tier, classifier in self.heads.items():
            stored[tier] = {
                "features": classifier.names,
                "reach": classifier.reach,
                "judges_speech": classifier.judges_speech,
                "kinds": classifier.kinds,
            }
            machines[tier] = classifier.machine
        return {"classifiers": stored}, machine_arrays(machines)

    @classmethod
    def from_contents(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        classifiers = {}
        for tier, stored in header["classifiers"].items():
            names = tuple(stored["features"])
            kinds = stored.get("kinds")
            classifiers[tier] = Classifier(
                names=names,
                machine=KernelMachine.from_arrays(arrays, tier, len(names)),
                reach=float(stored["reach"]),
                judges_speech=bool(stored["judges_speech"]),
                kinds=None if kinds is None else tuple(kinds),
            )
        if "ten points" not in classifiers:
            raise ValueError("it has no classifier for the ten points")
        return cls(classifiers)

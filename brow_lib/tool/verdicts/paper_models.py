"""The two papers' recipes as models that can be trained on a manifest, stored and applied."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from brow_lib.core.errors import BrowError
from brow_lib.core.tracks import Track
from brow_lib.core.verdicts import Verdict
from brow_lib.learn.kernels import KernelMachine
from brow_lib.papers.cohn2004.discriminant import MEASURES, fit_discriminant, judge
from brow_lib.papers.cohn2004.radius import describe_smile
from brow_lib.papers.valstar2006.classifiers import SegmentModels, fit_segment_models, judge_segments, weighted_sum
from brow_lib.papers.valstar2006.detector import (
    FEATURE_NAMES,
    ActionDetector,
    CodedClip,
    Detectors,
    coded_clip,
)
from brow_lib.papers.valstar2006.parameters import PARAMETER_NAMES, describe_track
from brow_lib.papers.valstar2006.segments import BROW_ACTIONS
from brow_lib.papers.valstar2006.training import train_detector, train_on_simulated
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.actions.measuring import Measured, measure
from brow_lib.tool.formats.marks import read_annotations
from brow_lib.tool.verdicts.model import Recipe, machine_arrays

_REST_MARGIN_SECONDS = 0.5  # kept around an event, since both papers measure from the first frame
_MIN_CODED_PEOPLE = 3  # one for each of the folds that set the adaptive threshold


class _ClipModel(Recipe):
    """Both papers judge a short clip that starts at rest, so an event is judged as a clip cut round it."""

    actions: tuple[str, ...]

    def judge(self, track: Track, measured: Measured) -> tuple[Verdict, list[Verdict]]:
        whole = self.judge_track(track)
        events = []
        for action, start, end in measured.events[["action", "start", "end"]].to_numpy():
            clip = track.between(start - _REST_MARGIN_SECONDS, end + _REST_MARGIN_SECONDS)
            if action in self.actions and clip.tracked.any():
                events.append(self.judge_track(clip))
            else:
                events.append(Verdict(np.nan, f"{self.recipe} does not judge this {action}", self.recipe))
        return whole, events


def coded_clips(clips: pd.DataFrame, tracks: Mapping[str, Track]) -> dict[str, CodedClip]:
    """The annotated clips. Where only an action's extent is marked, its phases are found within it."""
    coded = {}
    for name, subject, path in clips[["recording", "subject", "annotations"]].to_numpy():
        if path and name in tracks:
            track = tracks[name]
            marks = read_annotations(Path(path), track, ACTIONS)
            coded[name] = coded_clip(subject, track, measure(track, marked=marks).segments)
    return coded


def coded_detectors(coded: list[CodedClip]) -> Detectors:
    """A detector for each AU that enough people show."""
    detectors = {}
    for action in BROW_ACTIONS:
        people = {clip.subject for clip in coded if (clip.segments["action"] == action).any()}
        if len(people) >= _MIN_CODED_PEOPLE:
            detectors[action] = train_detector(coded, action)
    return detectors


@dataclass(frozen=True)
class _BrowClip:
    track: Track
    coded: CodedClip | None
    simulated: Detectors  # shared by all clips
    segments: pd.DataFrame  # as those detectors find them


@dataclass
class ValstarModel(_ClipModel):
    recipe = "valstar2006"
    actions = BROW_ACTIONS
    detectors: Detectors
    segment_models: SegmentModels
    cards: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def describe(cls, clips: pd.DataFrame, tracks: Mapping[str, Track], jobs: int) -> dict[str, _BrowClip]:
        coded = coded_clips(clips, tracks)
        detectors = train_on_simulated(tracks.values())
        return {
            name: _BrowClip(track, coded.get(name), detectors, describe_track(track, detectors))
            for name, track in tracks.items()
        }

    @classmethod
    def fit(cls, clips: pd.DataFrame, described: Mapping[str, _BrowClip]) -> Self:
        brow_clips = [described[name] for name in clips["recording"]]
        trained = coded_detectors([clip.coded for clip in brow_clips if clip.coded])
        detectors = brow_clips[0].simulated
        if trained:  # otherwise it stays the same object, by which `_segments` knows that it can reuse a clip's
            detectors = detectors | trained
        model = cls(detectors, segment_models={})
        segments = [
            model._segments(clip).assign(label=label) for clip, label in zip(brow_clips, clips["label"], strict=True)
        ]
        return replace(model, segment_models=fit_segment_models(pd.concat(segments, ignore_index=True)))

    def judge_described(self, described: _BrowClip) -> Verdict:
        return self._verdict(self._segments(described))

    def judge_track(self, track: Track) -> Verdict:
        return self._verdict(describe_track(track, self.detectors))

    def _segments(self, clip: _BrowClip) -> pd.DataFrame:
        return clip.segments if self.detectors is clip.simulated else describe_track(clip.track, self.detectors)

    def _verdict(self, segments: pd.DataFrame) -> Verdict:
        """Equation 16 gives a score. The logistic puts it between 0 and 1, but does not calibrate it."""
        gamma = weighted_sum(judge_segments(self.segment_models, segments))
        reason = "no brow action decides it" if gamma == 0 else ""
        return Verdict(float(expit(gamma)), reason, self.recipe)

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        machines = {f"{action} {phase}": machine for (action, phase), machine in self.segment_models.items()}
        stored_detectors = {}
        for action, detector in self.detectors.items():
            machines[action] = detector.presence
            for (one, other), machine in detector.phase_pairs.items():
                machines[f"{action} {one} {other}"] = machine
            stored_detectors[action] = {
                "threshold": detector.threshold,
                "pairs": list(detector.phase_pairs),
                "vote_frames": detector.vote_frames,
            }
        header = {
            "features": {"frames": FEATURE_NAMES, "segments": PARAMETER_NAMES},
            "segment_models": list(self.segment_models),
            "detectors": stored_detectors,
        }
        return header, machine_arrays(machines)

    @classmethod
    def from_contents(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        def machine(name: str, features: tuple[str, ...]) -> KernelMachine:
            return KernelMachine.from_arrays(arrays, name, len(features))

        detectors = {}
        for action, stored in header["detectors"].items():
            pairs = {(one, other): machine(f"{action} {one} {other}", FEATURE_NAMES) for one, other in stored["pairs"]}
            detectors[action] = ActionDetector(
                presence=machine(action, FEATURE_NAMES),
                threshold=float(stored["threshold"]),
                phase_pairs=pairs,
                vote_frames=int(stored.get("vote_frames", 1)),  # files of version 0.1.0 vote frame by frame
            )
        segment_models = {}
        for action, phase in header["segment_models"]:
            segment_models[action, phase] = machine(f"{action} {phase}", PARAMETER_NAMES)
        return cls(detectors, segment_models)


@dataclass
class CohnModel(_ClipModel):
    recipe = "cohn2004"
    actions = ("AU12",)
    discriminant: np.ndarray
    cards: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def describe(cls, clips: pd.DataFrame, tracks: Mapping[str, Track], jobs: int) -> dict[str, np.ndarray]:
        return {name: _smile_measures(track) for name, track in tracks.items()}

    @classmethod
    def fit(cls, clips: pd.DataFrame, described: Mapping[str, np.ndarray]) -> Self:
        features = np.array([described[name] for name in clips["recording"]])
        smiling = np.isfinite(features).all(axis=1)
        if smiling.sum() < 3 or clips["label"][smiling].nunique() < 2:
            raise BrowError("too few recordings of each class show a lip corner rising, which cohn2004 needs")
        is_spontaneous = (clips["label"] == "spontaneous").to_numpy()
        return cls(fit_discriminant(features[smiling], is_spontaneous[smiling]))

    def judge_described(self, described: np.ndarray) -> Verdict:
        if np.isnan(described).any():
            return Verdict(0.5, "the lip corner does not rise", self.recipe)
        return Verdict(float(judge(self.discriminant, described)), "", self.recipe)

    def judge_track(self, track: Track) -> Verdict:
        return self.judge_described(_smile_measures(track))

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {"features": MEASURES}, {"discriminant": self.discriminant}

    @classmethod
    def from_contents(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        discriminant = np.asarray_chkfinite(arrays["discriminant"], float)
        return cls(discriminant.reshape(len(MEASURES) + 1))  # both calls raise ValueError for a damaged file


def _smile_measures(track: Track) -> np.ndarray:
    smile = describe_smile(track)
    return np.array([smile[name] for name in MEASURES])

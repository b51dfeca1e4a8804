"""Scoring the detection of action units against a corpus's annotations."""

from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.actions.measure import measure
from brow_lib.evaluation.cross_validation import Corpus
from brow_lib.io.annotations import read_annotations
from brow_lib.learn.folds import folds_by_person
from brow_lib.papers.valstar2006.detector import CodedClip, detect_segments, score_segments
from brow_lib.papers.valstar2006.registration import BROW_RATE
from brow_lib.verdicts.paper_models import coded_clips, coded_detectors

_FOLDS = 5


def score_au_detection(corpus: Corpus) -> dict[str, dict[str, float]]:
    """On the annotated clips: the brow paper's detector, trained without each fold's people, and our own."""
    coded = coded_clips(corpus.clips, corpus.tracks)
    if not coded:
        return {}
    clips, unphased = list(coded.values()), [_marked_without_phases(corpus, name) for name in coded]
    fold = folds_by_person(pd.Series([clip.subject for clip in clips]), _FOLDS)
    trained = {
        number: coded_detectors([clip for clip, own in zip(clips, fold, strict=True) if own != number])
        for number in set(fold)
    }
    papers = [
        detect_segments(trained[own], clip.times, clip.features, 1 / BROW_RATE)
        for clip, own in zip(clips, fold, strict=True)
    ]
    ours = [measure(corpus.tracks[name]).segments for name in coded]
    trainable = [action for action in ACTIONS if all(action in detectors for detectors in trained.values())]
    marked = [action for action in ACTIONS if any((clip.segments["action"] == action).any() for clip in clips)]
    detectors = {"valstar2006, trained on these": (papers, trainable), "ours": (ours, marked)}
    return {
        f"{action}: {name}": _scored(found, clips, action, unphased)
        for name, (found, actions) in detectors.items()
        for action in actions
    }


def _marked_without_phases(corpus: Corpus, name: str) -> set[str]:
    path = corpus.clips["annotations"][corpus.clips["recording"] == name].item()
    return {mark.action for mark in read_annotations(Path(path), corpus.tracks[name], ACTIONS) if not mark.phases}


def _scored(
    found: list[pd.DataFrame], clips: list[CodedClip], action: str, unphased: list[set[str]]
) -> dict[str, float]:
    """Phases are scored only where a person marked them: elsewhere the known ones are our own detector's."""
    row = score_segments(found, clips, [action]).to_dict("index")[action]
    phased = [number for number, actions in enumerate(unphased) if action not in actions]
    if not phased:
        return row | {"phase_accuracy": np.nan}
    again = score_segments([found[number] for number in phased], [clips[number] for number in phased], [action])
    return row | {"phase_accuracy": again.loc[action, "phase_accuracy"]}

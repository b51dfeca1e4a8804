from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from faces import RAISE, face
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from brow_lib.learn.kernels import fit_kernel_ridge
from brow_lib.learn.validation import auc, forced_balanced_accuracy
from brow_lib.tool.evaluation.audit import (
    conclusion,
    contradicted_share,
    shortcut_predictions,
    summarise_cuts,
    with_interval,
    worst_cut,
)
from brow_lib.tool.evaluation.cross_validation import AS_CUT, held_at_the_end, with_rest_in_front, within_rest

PERSON, SPONTANEOUS = np.arange(96) // 12, np.arange(96) % 2 == 1


def predictions(probability, spontaneous=SPONTANEOUS):
    label = np.where(spontaneous, "spontaneous", "posed")
    return pd.DataFrame({"recording": range(96), "subject": PERSON, "label": label, "p_spontaneous": probability})


def test_auc_is_scikit_learns_with_ties():
    probability = np.random.default_rng(0).random(96).round(1)
    assert auc(predictions(probability)) == pytest.approx(roc_auc_score(SPONTANEOUS, probability))


def test_no_probability_is_a_coin_toss():
    assert forced_balanced_accuracy(predictions(np.where(PERSON < 4, SPONTANEOUS, np.nan))) == 0.75


def test_with_eight_people_and_nothing_to_learn_the_interval_seldom_misses_chance():
    rng, misses, widths = np.random.default_rng(0), 0, []
    for _ in range(60):
        features, spontaneous, log_odds = rng.normal(size=(96, 10)), rng.permutation(SPONTANEOUS), np.zeros(96)
        for held in (person == PERSON for person in range(8)):
            machine, _ = fit_kernel_ridge(features[~held], spontaneous[~held], PERSON[~held])
            log_odds[held] = machine.score(features[held])
        _, low, high = with_interval(predictions(expit(log_odds), spontaneous), "balanced_accuracy").values()
        misses += not low <= 0.5 <= high
        widths.append(high - low)
    assert misses <= 4
    assert np.median(widths) < 0.35


def test_the_conclusion_names_the_shortcuts_that_are_not_beaten():
    good, guess = predictions(SPONTANEOUS ^ (np.arange(96) % 11 == 0)), predictions(0.5)
    assert conclusion(good, {"the cut": guess}).endswith("90.6%: it beats chance and every shortcut.")
    assert conclusion(good, {"the cut": guess, "the light": good}).endswith("these shortcuts: the light.")
    assert "not shown to beat chance" in conclusion(guess, {})


def test_a_model_that_reads_the_cut_is_exposed():
    cut, recut = predictions(np.where(SPONTANEOUS, 0.9, 0.1)), predictions(0.9)
    judged = pd.concat([cut.assign(cut=AS_CUT, verdict=cut["label"]), recut.assign(cut="later", verdict="spontaneous")])
    cuts = summarise_cuts(judged.reset_index(drop=True))
    assert worst_cut(cuts) == "later"
    assert cuts["later"]["balanced_accuracy"] == 0.5
    assert cuts["later"]["median_change"] == pytest.approx(0.4)
    assert contradicted_share(judged) == 0.5


def test_each_recut_shows_the_same_frames_at_the_same_pace():
    track = face([RAISE], 2, rate=25)
    front, held, within = (recut(track) for recut in (with_rest_in_front, held_at_the_end, within_rest))
    assert [own.duration for own in (front, held, within)] == pytest.approx([3, 3, 19], abs=0.05)
    assert (front.points[25:] == track.points).all()
    assert (front.points[:25] == track.points[0]).all()
    assert (held.points[:50] == track.points).all()
    assert (held.points[50:] == track.points[-1]).all()
    assert (within.points == within.points[::-1]).all()
    assert np.allclose(np.diff(within.times), 0.04)


@pytest.mark.parametrize(("planted", "signal"), [("the light", "light"), ("the first frame", "gaze_y")])
def test_a_planted_shortcut_is_found_by_its_own_classifier(planted, signal):
    clips, track = predictions(0.5)[::3], face([RAISE], 1.5)
    tracks = {
        name: replace(track, signals={"light": np.ones(45), signal: np.full(45, 0.3 + 0.2 * (label == "posed"))})
        for name, label in zip(clips["recording"], clips["label"], strict=True)
    }
    found = shortcut_predictions(clips.assign(dataset="one"), tracks)
    assert forced_balanced_accuracy(found[planted]) == 1
    assert forced_balanced_accuracy(found["the cut"]) == 0.5

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from brow_lib.core.verdicts import verdicts_from
from brow_lib.learn.intervals import estimate
from brow_lib.learn.validation import accuracy, balanced_accuracy, finding, folds_by_person, summarise
from brow_lib.papers.valstar2006.classifiers import leave_people_out
from brow_lib.papers.valstar2006.parameters import PARAMETER_NAMES


def test_undetermined_rows_count_against_coverage_alone():
    rows = pd.DataFrame(
        {
            "subject": list("abcabc"),
            "label": ["posed"] * 4 + ["spontaneous"] * 2,
            "verdict": ["posed", "posed", "posed", "undetermined", "posed", "spontaneous"],
        }
    )
    summary = summarise(rows)
    assert [summary[name] for name in ("accuracy", "balanced_accuracy", "coverage")] == pytest.approx(
        [0.8, 0.75, 5 / 6]
    )


def test_interval_is_as_wide_as_the_people_are_few():
    # 25 people, each wholly right or wholly wrong: their 40 clips apiece add nothing.
    rows = pd.DataFrame({"subject": np.arange(1000) // 40, "label": "posed"})
    rows["verdict"] = np.where(rows["subject"] < 15, "posed", "spontaneous")
    margin = 2.0639 * np.sqrt(0.6 * 0.4 / 24)  # Student's, with 24 degrees of freedom
    assert estimate(rows, accuracy, is_cross_validated=False) == pytest.approx((0.6, 0.6 - margin, 0.6 + margin), 1e-4)
    assert estimate(rows, accuracy).high == pytest.approx(0.6 + np.sqrt(2) * margin, 1e-4)


@pytest.mark.parametrize("people", [8, 44])
@pytest.mark.parametrize("effect", [0, 0.6])
def test_the_interval_of_a_cross_validated_score_covers_the_truth(people, effect):
    """The truth is what the classifier of all these people would score on new ones, which is known exactly."""
    rng, person, covered, runs = np.random.default_rng(people), np.arange(8 * people) // 8, 0, 150
    sign = np.tile([-1, 1], 4 * people)
    for _ in range(runs):
        features = rng.normal(size=(len(sign), 10)) + 0.5 * rng.normal(size=(people, 10))[person]
        features[:, 0] += effect * sign / 2
        by_person = (features * sign[:, None]).reshape(people, 8, 10).sum(axis=1)
        direction = by_person.sum(axis=0)
        called = (features * (direction - by_person[person])).sum(axis=1)
        rows = pd.DataFrame({"subject": person, "label": verdicts_from(sign), "verdict": verdicts_from(called)})
        _, low, high = estimate(rows, balanced_accuracy)
        covered += low <= norm.cdf(effect / 2 * direction[0] / np.linalg.norm(direction) / np.sqrt(1.25)) <= high
    assert covered / runs >= 0.92


def test_findings():
    intervals = [(0.1, 0.2, 99), (-0.1, 0.2, 99), (-0.2, -0.1, 99), (0.1, 0.2, 9)]
    assert [finding(*interval) for interval in intervals] == [
        "holds",
        "not shown",
        "reversed",
        "too few samples to test here",
    ]


def test_no_person_is_in_two_folds():
    subjects = pd.Series(list("abcdefg") * 3)
    folds = pd.Series(folds_by_person(subjects, 3))
    assert folds.groupby(subjects).nunique().eq(1).all()
    assert folds.nunique() == 3


def test_recognising_people_earns_nothing():
    # Each person has a signature and one label, so folds that mixed people would score 100%.
    rng = np.random.default_rng(0)
    person = np.arange(400) // 10
    segments = pd.DataFrame(rng.normal(size=(40, 62))[person] + rng.normal(0, 0.01, (400, 62)), columns=PARAMETER_NAMES)
    segments = segments.assign(
        subject=person, action="AU1", phase="onset", label=np.where(person % 2, "posed", "spontaneous")
    )
    probability, _ = leave_people_out(segments, folds=5, jobs=1)
    assert ((probability > 0.5) == (segments["label"] == "spontaneous")).mean() < 0.7

import numpy as np
import pytest
from scipy.special import expit

from brow_lib.learn.kernels import fit_kernel_ridge


def test_kernel_ridge_is_calibrated_for_equally_likely_classes():
    rng = np.random.default_rng(0)
    positive = rng.random(1000) < 0.25
    features = rng.normal(size=(1000, 2)) + np.outer(positive, (1.5, 0))
    machine, _ = fit_kernel_ridge(features, positive, np.arange(1000) // 50)
    along = np.column_stack([np.linspace(-0.5, 2, 6), np.zeros(6)])
    assert expit(machine.score(along)) == pytest.approx(expit(1.5 * (along[:, 0] - 0.75)), abs=0.12)


def test_rows_of_little_weight_have_little_say():
    rng = np.random.default_rng(0)
    features, is_heavy = rng.normal(size=(300, 1)), np.arange(300) % 3 == 0
    positive = (features[:, 0] > 0) == is_heavy  # the many light rows say the opposite of the heavy
    machine, _ = fit_kernel_ridge(features, positive, np.arange(300) // 30, weights=np.where(is_heavy, 1, 0.01))
    low, high = machine.score(np.array([[-1.0], [1.0]]))
    assert low < -1
    assert high > 1


def test_views_of_one_case_are_scored_alike():
    rng = np.random.default_rng(0)
    positive, cases = np.tile(rng.random(200) < 0.5, 2), np.tile(np.arange(200), 2)
    features = np.column_stack([rng.normal(size=200)[cases], rng.normal(size=400)]) + positive[:, None]

    def disagreement(**views):
        scores = fit_kernel_ridge(features, positive, cases // 20, **views)[0].score(features)
        return np.std(scores[:200] - scores[200:]) / scores.std()

    assert disagreement(cases=cases) < 0.7 * disagreement()

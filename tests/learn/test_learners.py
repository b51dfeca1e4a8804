import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from brow_lib import GentleBoostClassifier, GentleRVM, RVMClassifier


def oracle(shared, name):
    table = pd.read_csv(shared / "oracles" / f"{name}.csv")
    return table.iloc[:, :-1].to_numpy(float), table.iloc[:, -1].to_numpy()


@pytest.mark.parametrize("estimator", [GentleBoostClassifier(), RVMClassifier(), GentleRVM()], ids=repr)
def test_scikit_learn_conventions(estimator):
    check_estimator(estimator, on_skip=None)


def test_gentle_boost_matches_opencv(shared):
    model = GentleBoostClassifier(20).fit(*oracle(shared, "Pima_tr"))
    expected = pd.read_csv(shared / "oracles/opencv_gentleboost_pima_te_scores.csv").iloc[:, 0]
    assert model.decision_function(oracle(shared, "Pima_te")[0]) == pytest.approx(expected, abs=1e-5)


@given(st.integers(0, 10_000))
def test_first_stump_has_the_least_squared_error(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(30, 3)).round(1), rng.permutation(np.arange(30) % 2 * 2 - 1)
    sides = [column <= value for column in X.T for value in np.unique(column)[:-1]]
    least = min(y[side].var() * side.sum() + y[~side].var() * (~side).sum() for side in sides)
    assert ((GentleBoostClassifier(1).fit(X, y).decision_function(X) - y) ** 2).sum() == pytest.approx(least)


def test_binned_stumps_find_the_boundary():
    X = np.random.default_rng(0).uniform(size=(5000, 4))
    model = GentleBoostClassifier(1).fit(X, X[:, 2] > 0.3)
    assert (model.features_[0], model.thresholds_[0]) == (2, pytest.approx(0.3, abs=0.005))


def test_rvm_on_ripleys_data(shared):
    model = RVMClassifier(gamma=4).fit(*oracle(shared, "synth_tr"))
    X, y = oracle(shared, "synth_te")
    assert 0.095 <= round(1 - model.score(X, y), 3) <= 0.100
    assert 0.23 <= round(log_loss(y, model.predict_proba(X)), 2) <= 0.24
    assert 4 <= len(model.relevance_vectors_) <= 6


def test_rvm_on_pima(shared):
    (X, y), (X_test, y_test) = oracle(shared, "Pima_tr"), oracle(shared, "Pima_te")
    scale = StandardScaler().fit(X).transform
    model = RVMClassifier(gamma=1 / 36).fit(scale(X), y)
    assert 0.196 <= round(1 - model.score(scale(X_test), y_test), 3) <= 0.214
    assert 2 <= len(model.relevance_vectors_) <= 5


def test_rvm_with_nothing_to_learn_keeps_the_base_rate():
    assert RVMClassifier().fit(np.zeros((8, 2)), [0, 1] * 4).predict_proba([[3, 1]])[0] == pytest.approx(0.5)
    lopsided = RVMClassifier().fit(np.zeros((200, 2)), [0, 1, 1, 1] * 50)
    assert lopsided.predict_proba([[0, 0]])[0, 1] == pytest.approx(0.75, abs=0.01)


def test_rvm_evidence_is_the_laplace_approximation_at_its_best():
    y = np.array([0, 1, 1, 1] * 50)

    def negative_evidence(log_precision):
        precision = np.exp(log_precision[0])
        mode = minimize(lambda w: 200 * np.logaddexp(0, w[0]) - 150 * w[0] + precision * w[0] ** 2 / 2, [0.0])
        p = 1 / (1 + np.exp(-mode.x[0]))
        return mode.fun + np.log(1 + 200 * p * (1 - p) / precision) / 2

    best = -minimize(negative_evidence, [0.0], method="Nelder-Mead").fun
    assert RVMClassifier().fit(np.zeros((200, 1)), y).log_marginal_likelihood_ == pytest.approx(best, abs=0.02)


def test_rvm_survives_separable_classes_and_repeated_rows():
    X = np.repeat([[-2.0], [-1.0], [1.0], [2.0]], 10, axis=0)
    model = RVMClassifier(gamma=0.5).fit(X, X[:, 0] > 0)
    assert model.predict_proba([[-1.5], [1.5]])[:, 1] == pytest.approx([0, 1], abs=0.05)


def test_gentle_rvm_keeps_the_features_that_matter():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(600, 20)) * rng.uniform(0.01, 100, 20)
    y = X[:, 3] / X[:, 3].std() + X[:, 11] / X[:, 11].std() > 0
    model = GentleRVM().fit(X[:300], y[:300])
    assert set(model.selected_features_) == {3, 11}
    assert model.score(X[300:], y[300:]) > 0.95

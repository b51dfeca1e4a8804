"""The relevance vector machine, trained by Tipping and Faul's (2003) sequential algorithm."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack
from scipy.spatial.distance import cdist
from scipy.special import expit

from brow_lib.learn.two_class import TwoClassClassifier

_MIN_RETRY_GAIN = 0.5  # in log evidence: after a step this large, the steps refused before it are worth another try


class RVMClassifier(TwoClassClassifier):
    """A sparse Bayesian kernel classifier with a Gaussian kernel, exp(-gamma |x - x'|²).

    Parameters
    ----------
    gamma : float or "scale"
        The kernel's width. "scale" is 1 / (number of features x their variance), as in `SVC`.
    max_centres : int, optional
        Only this many evenly spaced rows may become relevance vectors, though all rows are fitted. Time and memory
        then grow with the number of rows and not with its square.
    max_iter : int
        The most basis functions to add, delete or re-estimate.
    tol : float
        Training stops when no such step adds this much to the log marginal likelihood.

    Attributes
    ----------
    relevance_, relevance_vectors_ : ndarray
        The numbers of the training rows that remain, and those rows.
    dual_coef_, intercept_ : ndarray and float
        Their weights, and the bias.
    log_marginal_likelihood_ : float
        Under the Laplace approximation, to compare kernel widths on the same rows.
    """

    def __init__(
        self,
        gamma: float | str = "scale",
        max_centres: int | None = None,
        max_iter: int = 500,
        tol: float = 1e-2,
    ) -> None:
        self.gamma = gamma
        self.max_centres = max_centres
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, positive = self._training_data(X, y)
        if self.gamma == "scale":
            self.gamma_ = 1 / (features.shape[1] * (features.var() or 1.0))
        elif isinstance(self.gamma, str) or self.gamma <= 0:
            raise ValueError(f"gamma must be 'scale' or a positive number, not {self.gamma!r}.")
        else:
            self.gamma_ = self.gamma
        centres = np.sort(np.unique(features, axis=0, return_index=True)[1])  # a repeated row adds nothing
        if self.max_centres and len(centres) > self.max_centres:
            centres = centres[np.linspace(0, len(centres) - 1, self.max_centres).astype(int)]
        basis = np.vstack([self._kernel(features[centres], features), np.ones(len(features))])
        active, posterior, self.n_iter_ = _maximise_evidence(basis, positive, self.max_iter, self.tol)
        is_bias = active == len(centres)
        self.relevance_ = centres[active[~is_bias]]
        self.relevance_vectors_ = features[self.relevance_]
        self.dual_coef_ = posterior.weights[~is_bias]
        self.intercept_ = float(posterior.weights[is_bias].sum())
        self.log_marginal_likelihood_ = posterior.evidence
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        return self._kernel(self._test_data(X), self.relevance_vectors_) @ self.dual_coef_ + self.intercept_

    def _kernel(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        # The floor keeps denormal numbers, which are slow, out of the single-precision products.
        return np.exp(np.maximum(-self.gamma_ * cdist(rows, columns, "sqeuclidean"), -20.0))


@dataclass(frozen=True)
class _Posterior:
    weights: np.ndarray
    root: np.ndarray  # the covariance is root.T @ root
    probability: np.ndarray
    evidence: float


def _maximise_evidence(
    basis: np.ndarray, target: np.ndarray, max_iter: int, tol: float
) -> tuple[np.ndarray, _Posterior, int]:
    """Start with no basis function (a row of `basis`), and take the best single step until none gains `tol`."""
    single_precision = basis.astype(np.float32)  # enough for ranking the steps, which takes most of the time
    squared = single_precision**2
    precision = np.full(len(basis), np.inf)
    active = np.array([], int)
    posterior = _laplace(basis[active], target, precision[active], np.array([]))
    refused = np.zeros(len(basis), bool)
    for step in range(1, max_iter + 1):  # noqa: B007
        gain, proposed = _steps(single_precision, squared, target, active, precision, posterior)
        gain[refused] = 0.0
        best = int(gain.argmax())
        if gain[best] < tol:
            break
        trial_precision, start = precision.copy(), np.zeros(len(basis))
        trial_precision[best], start[active] = proposed[best], posterior.weights
        trial_active = np.flatnonzero(np.isfinite(trial_precision))
        trial = _laplace(basis[trial_active], target, trial_precision[trial_active], start[trial_active])
        # The gain holds only to second order. Refusing steps that truly lose rules out cycles.
        if trial.evidence > posterior.evidence:
            refused &= trial.evidence < posterior.evidence + _MIN_RETRY_GAIN
            precision, active, posterior = trial_precision, trial_active, trial
        else:
            refused[best] = True
    return active, posterior, step


def _steps(
    basis: np.ndarray,
    squared: np.ndarray,
    target: np.ndarray,
    active: np.ndarray,
    precision: np.ndarray,
    posterior: _Posterior,
) -> tuple[np.ndarray, np.ndarray]:
    """For each basis function, its best prior precision (infinite: leave it out) and what that gains."""
    curvature = posterior.probability * (1 - posterior.probability)
    against = np.vstack([posterior.root @ (basis[active] * curvature), target - posterior.probability])
    products = (basis @ against.astype(np.float32).T).astype(float)
    alone = (squared @ curvature.astype(np.float32)).astype(float)
    sparsity = np.maximum(alone - (products[:, :-1] ** 2).sum(axis=1), 1e-5 * alone + 1e-12)
    quality = products[:, -1]
    variance = (posterior.root**2).sum(axis=0)
    sparsity[active] = np.maximum(1 / variance - precision[active], 1e-12)
    quality[active] = posterior.weights / variance

    def contribution(alpha: np.ndarray) -> np.ndarray:
        return (quality**2 / (alpha + sparsity) - np.log1p(sparsity / alpha)) / 2

    excess = quality**2 - sparsity
    proposed = np.where(excess > 0, np.maximum(sparsity**2 / np.maximum(excess, 1e-300), 1e-8), np.inf)
    return contribution(proposed) - contribution(precision), proposed


def _laplace(basis: np.ndarray, target: np.ndarray, precision: np.ndarray, weights: np.ndarray) -> _Posterior:
    """The Gaussian about the most probable weights, found by Newton's method with step halving."""
    if not len(basis):
        return _Posterior(weights, np.zeros((0, 0)), np.full(len(target), 0.5), -len(target) * np.log(2))

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        score = weights @ basis
        softplus = np.maximum(score, 0) + np.log1p(np.exp(-np.abs(score)))
        return float(softplus.sum() - score @ target + precision @ weights**2 / 2), score

    current, score = cost(weights)
    for _ in range(50):
        probability = expit(score)
        gradient = basis @ (target - probability) - precision * weights
        hessian = (basis * (probability * (1 - probability))) @ basis.T + np.diag(precision)
        factor, failed = lapack.dpotrf(hessian, lower=True)
        if failed:
            return _Posterior(weights, hessian, probability, -np.inf)
        step = lapack.dpotrs(factor, gradient, lower=True)[0]
        if gradient @ step < 1e-6:
            break
        while (trial := cost(weights + step))[0] > current and np.abs(step).max() > 1e-12:
            step /= 2
        weights, (current, score) = weights + step, trial
    evidence = np.log(precision).sum() / 2 - np.log(factor.diagonal()).sum() - current
    return _Posterior(weights, lapack.dtrtri(factor, lower=True)[0], probability, float(evidence))

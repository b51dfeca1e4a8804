"""GentleRVM, the classifier of Valstar et al. (2006)."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.preprocessing import StandardScaler

from brow_lib.learn.gentle_boost import GentleBoostClassifier
from brow_lib.learn.rvm import RVMClassifier
from brow_lib.learn.two_class import TwoClassClassifier


class GentleRVM(TwoClassClassifier):
    """Gentle Boost picks the features, and an RVM classifies on them (Valstar et al. 2006, section 5).

    The paper gives no rule for how many features to keep, nor for the kernel width. Both are chosen here by the
    marginal likelihood of the training rows, so `fit` makes every choice itself: first the number, at the middle
    width, then the width.

    Parameters
    ----------
    n_features : sequence of int
        The numbers of features to try. The paper kept between 1 and 14.
    widths : sequence of float
        The values of gamma x number of features to try, on standardised features.
    n_estimators : int
        The rounds of boosting.
    max_centres : int or None
        As in `RVMClassifier`.

    Attributes
    ----------
    ranked_features_, selected_features_ : ndarray
        The columns in the order in which boosting first used them, and the first few, which are kept.
    scaler_ : StandardScaler
    rvm_ : RVMClassifier
        Fitted on the kept columns, standardised.
    """

    def __init__(
        self,
        n_features: Sequence[int] = (1, 2, 4, 7, 14),
        widths: Sequence[float] = (0.1, 0.3, 1.0),
        n_estimators: int = 30,
        max_centres: int | None = 250,
    ) -> None:
        self.n_features = n_features
        self.widths = widths
        self.n_estimators = n_estimators
        self.max_centres = max_centres

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, positive = self._training_data(X, y)
        self.ranked_features_ = GentleBoostClassifier(self.n_estimators).fit(features, positive).selected_features_
        self.scaler_ = StandardScaler().fit(features)
        ranked = self.scaler_.transform(features)[:, self.ranked_features_]

        def fitted(count: int, width: float) -> RVMClassifier:
            return RVMClassifier(width / count, self.max_centres).fit(ranked[:, :count], positive)

        def likeliest(models: list[RVMClassifier]) -> RVMClassifier:
            return max(models, key=lambda model: model.log_marginal_likelihood_)

        middle = self.widths[len(self.widths) // 2]
        counts = sorted({min(count, ranked.shape[1]) for count in self.n_features})
        best = likeliest([fitted(count, middle) for count in counts])
        self.rvm_ = likeliest([best, *(fitted(best.n_features_in_, w) for w in self.widths if w != middle)])
        self.selected_features_ = self.ranked_features_[: self.rvm_.n_features_in_]
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        features = self._test_data(X)
        return self.rvm_.decision_function(self.scaler_.transform(features)[:, self.selected_features_])

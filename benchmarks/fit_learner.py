"""Fit one learner, ours or a peer, to seeded data. Prints its CPU seconds and its log-loss on other rows."""

import sys
import time
from typing import Any

import numpy as np
from sklearn.metrics import log_loss


def learner(name: str) -> tuple[Any, int, int]:
    """The estimator, and the rows and features that it gets. Each is imported only where it is installed."""
    if name == "fastrvm":
        from fastrvm import RVC

        return RVC(gamma=1 / 14, fit_intercept=True), 1000, 14
    if name == "AdaBoost":
        from sklearn.ensemble import AdaBoostClassifier

        return AdaBoostClassifier(n_estimators=50, random_state=0), 20_000, 144
    from brow_lib import GentleBoostClassifier, RVMClassifier

    return (RVMClassifier(gamma=1 / 14), 1000, 14) if name == "RVM" else (GentleBoostClassifier(50), 20_000, 144)


def main(name: str) -> None:
    estimator, rows, columns = learner(name)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows + 5000, columns))
    y = x[:, 0] + x[:, 1] * x[:, 2] + np.sin(2 * x[:, 3]) + 0.7 * rng.normal(size=len(x)) > 0
    began = time.process_time()
    estimator.fit(x[:rows], y[:rows].astype(int))
    print(time.process_time() - began, log_loss(y[rows:], estimator.predict_proba(x[rows:])))


if __name__ == "__main__":
    main(sys.argv[1])

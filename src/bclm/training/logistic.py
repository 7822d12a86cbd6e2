"""Logistic regression, for patch experts and for calibration."""

import numpy as np
from scipy.special import expit


def logistic_regression(inputs: np.ndarray, labels: np.ndarray, ridge: float, steps: int) -> np.ndarray:
    """Weights by Newton's method. The first column of `inputs` is the constant 1, and is hardly penalised."""
    penalty = np.r_[1e-2, np.full(inputs.shape[1] - 1, ridge)]
    weights = np.zeros(inputs.shape[1], inputs.dtype)
    weights[0] = np.log((labels.sum() + 0.5) / ((~labels).sum() + 0.5))

    def loss(at: np.ndarray) -> float:
        logits = inputs @ at
        return float(np.logaddexp(0, np.where(labels, -logits, logits)).sum() + penalty @ at**2 / 2)

    for _ in range(steps):
        p = expit(inputs @ weights)
        weighted = inputs * np.sqrt(p * (1 - p))[:, None]
        gradient = (p - labels) @ inputs + penalty * weights
        step = np.linalg.solve(weighted.T @ weighted + np.diag(penalty), gradient).astype(inputs.dtype)
        current = loss(weights)
        while loss(weights - step) > current and np.abs(step).max() > 1e-6:
            step /= 2
        weights = weights - step
    return weights

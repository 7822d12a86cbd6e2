"""Fitting a model's calibration to its errors on validation photos."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.optimize import minimize

from bclm.core.blocks import block_power, squared_distances
from bclm.core.ellipses import ANCHOR, ANCHOR_LEVEL, squared_radius
from bclm.core.scheme import FAILURE
from bclm.model.calibration import LANDMARK_CUES, Calibration, Cues, correlation_of
from bclm.model.model import Model
from bclm.model.stage import Belief
from bclm.progress import tracked
from bclm.training.logistic import logistic_regression
from bclm.training.negatives import Place
from bclm.training.trials import Trial

_TAIL = 5.0  # degrees of freedom of the loss that fits the scales; it keeps lost fits from ruling them
_CORRELATION_TRIALS = 150


def calibrate(model: Model, trials: Iterable[Trial], empty: Sequence[Place]) -> Calibration:
    """`trials` show the object, and the `empty` places do not."""
    beliefs, labels, visible, photos = [], [], [], []
    for sample, in_sight, region in trials:
        beliefs.append(belief := model.believe(sample.image, region))
        labels.append(belief.frame.from_image(sample.points))
        visible.append(in_sight)
        photos.append(sample.photo)
    covariances, landmarks, whole = map(np.array, zip(*(Cues.of(b, model.scheme) for b in beliefs), strict=True))
    absent = np.array([Cues.of(model.believe(*place), model.scheme).whole for place in tracked(empty, "Calibrating")])
    means = np.array([belief.posterior.mean for belief in beliefs])
    errors = means - labels
    good = np.array([model.scheme.error(*pair) <= FAILURE for pair in zip(means, labels, strict=True)])

    distances = squared_distances(errors, covariances)
    scale = _fit_scales(distances, landmarks, len(set(photos)))
    factors = np.exp(scale[:, 0] + (landmarks * scale[:, 1:]).sum(axis=-1))
    whitened = (block_power(covariances * factors[..., None, None], -0.5) @ errors[..., None]).reshape(len(errors), -1)
    there = _classify(np.r_[whole, absent], np.arange(len(whole) + len(absent)) < len(whole))
    return Calibration(
        scale,
        _fit_visibility(landmarks, np.array(visible)),
        np.array([there, _classify(whole, good)]),
        *_fit_correlation(whitened, beliefs, np.array(photos)),
        _fit_tail(distances / factors),
    )


def _fit_scales(distances: np.ndarray, cues: np.ndarray, photos: int) -> np.ndarray:
    """Shared slopes and each landmark's own intercept, by likelihood; then one factor makes 90% hold."""
    count, centre = distances.shape[1], cues.mean(axis=(0, 1))
    centred = cues - centre

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        own, slopes = weights[1 : 1 + count], weights[1 + count :]
        log_factors = weights[0] + own + centred @ slopes
        scaled = distances * np.exp(-log_factors) / _TAIL
        slope = (1 - (_TAIL / 2 + 1) * scaled / (1 + scaled)) / distances.size
        # With few photos, the landmarks' intercepts are drawn together.
        ridge = 4 / (photos * count)
        value = (log_factors + (_TAIL / 2 + 1) * np.log1p(scaled)).mean() + ridge * own @ own / 2
        return value, np.r_[slope.sum(), slope.sum(axis=0) + ridge * own, np.tensordot(slope, centred, 2)]

    start = np.r_[np.log(np.median(distances)), np.zeros(count + LANDMARK_CUES)]
    # The slopes' bounds keep the order of things: a vaguer posterior or less support never narrows an ellipse.
    bounds = [(None, None)] * (1 + count) + [(-1, 2), (None, 0), (-1, 3), (None, 0)]
    weights = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    slopes = weights[1 + count :]
    intercepts = weights[1 : 1 + count] - centre @ slopes
    intercepts += np.log(np.quantile(distances * np.exp(-intercepts - cues @ slopes), ANCHOR_LEVEL) / ANCHOR)
    return np.c_[intercepts, np.tile(slopes, (count, 1))]


def _fit_tail(distances: np.ndarray) -> float:
    """The degrees of freedom under which the other ellipses hold best."""

    def miss(degrees: float) -> float:
        return sum(
            abs(np.mean(distances <= squared_radius(level, degrees)) - level) for level in (0.5, 0.75, 0.95, 0.99)
        )

    return min(np.geomspace(2, 200, 60).tolist(), key=miss)


def _fit_visibility(cues: np.ndarray, visible: np.ndarray) -> np.ndarray:
    # Spreads are measured from each landmark's usual one: the jaw is vague even in plain sight.
    usual = np.median(cues, axis=0) * (1, 0, 0, 0)
    weights = _classify(np.c_[np.ones(visible.size), (cues - usual).reshape(visible.size, -1)], visible.ravel())
    return np.c_[weights[0] - usual @ weights[1:], np.tile(weights[1:], (len(usual), 1))]


def _classify(cues: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Logistic weights for cues whose first column is 1."""
    # A cue that hardly varies here must not get a weight that explodes where it does.
    centre, spread = np.r_[0, cues[:, 1:].mean(axis=0)], np.r_[1, cues[:, 1:].std(axis=0).clip(0.3)]
    weights = logistic_regression((cues - centre) / spread, labels, ridge=1.0, steps=15) / spread
    weights[0] -= weights @ centre
    return weights


def _fit_correlation(whitened: np.ndarray, beliefs: Sequence[Belief], photos: np.ndarray) -> tuple[np.ndarray, float]:
    """The errors' own correlation, and the share of it that best predicts the errors of other photos."""
    # Each object counts equally, however large its error.
    whitened = whitened / np.sqrt((whitened**2).mean(axis=1, keepdims=True))

    def estimate(rows: np.ndarray) -> np.ndarray:
        return correlation_of(rows.T @ rows / len(rows) + 1e-3 * np.eye(rows.shape[1]))[1]

    folds = np.unique(photos, return_inverse=True)[1] % 3
    others = [estimate(whitened[folds != fold]) for fold in range(3)]
    shares = np.linspace(0, 0.9, 7)
    cost = np.zeros(len(shares))
    for errors, belief, fold in list(zip(whitened, beliefs, folds, strict=True))[:_CORRELATION_TRIALS]:
        own = correlation_of(belief.posterior.joint_covariance())[1] + 1e-6 * np.eye(len(errors))
        for index, share in enumerate(shares):
            blend = own + share * (others[fold] - own)
            cost[index] += np.linalg.slogdet(blend)[1] + errors @ np.linalg.solve(blend, errors)
    return estimate(whitened), float(shares[cost.argmin()])

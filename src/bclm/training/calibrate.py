"""Fitting a model's calibration to its errors on validation photos."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from bclm.core.blocks import block_power, diagonal_blocks, squared_distances, times_blocks
from bclm.core.ellipses import ANCHOR, ANCHOR_LEVEL, squared_radius
from bclm.core.scheme import FAILURE, Scheme
from bclm.faces.scheme import FACE
from bclm.model.calibration import LANDMARK_CUES, Calibration, Cues
from bclm.model.model import Model
from bclm.training.data.negatives import Place
from bclm.training.data.trials import Trial
from bclm.training.logistic import logistic_regression

_TAIL = 5.0  # degrees of freedom of the loss that fits the scales; it keeps lost fits from ruling them
_CORRELATION_TRIALS, _CORRELATION_CELLS = 150, 3_000_000
_HARDEST = 0.25  # a share
_GROSS = 4.0  # times the median error


class Observations(NamedTuple):
    """What a model believed in T trials, and in places without the object. Lengths are in its frames' pixels.

    errors: (T, I, 2), NaN where there is no label. nme: (T,).
    covariances, landmarks, whole: the trials' cues. absent: the `whole` cues of those places.
    correlations: the posterior's own in the first few trials, which `has_correlation` marks.
    """

    errors: np.ndarray
    nme: np.ndarray
    visible: np.ndarray
    intact: np.ndarray
    photos: np.ndarray
    has_correlation: np.ndarray
    covariances: np.ndarray
    landmarks: np.ndarray
    whole: np.ndarray
    correlations: np.ndarray
    absent: np.ndarray


def observe(model: Model, trials: Iterable[Trial], empty: Iterable[Place]) -> Observations:
    """`trials` show the object, and the `empty` places do not."""
    rows, correlations = [], list[np.ndarray]()
    for sample, visible, region, intact in trials:
        belief = model.believe(sample.image, region)
        points, labels = belief.posterior.mean, belief.frame.from_image(sample.labels)
        if keeps := len(correlations) < max(10, min(_CORRELATION_TRIALS, _CORRELATION_CELLS // labels.size**2)):
            correlations.append(_correlation(belief.posterior.covariance_of(np.eye(labels.size))))
        nme, cues = model.scheme.error(points, labels), Cues.of(belief, model.scheme)
        rows.append((points - labels, nme, visible, intact, sample.photo, keeps, *cues))
    absent = [Cues.of(model.believe(np.asarray(image), region), model.scheme).whole for image, region in empty]
    return Observations._make(map(np.array, (*zip(*rows, strict=True), correlations, absent)))


def calibrate(folds: Sequence[Observations], scheme: Scheme, widening: float = 1.0) -> Calibration:
    """`widening` is a factor on the covariances, for errors that the trials cannot show."""
    seen = Observations._make(map(np.concatenate, zip(*folds, strict=True)))
    distances, landmarks = squared_distances(seen.errors, seen.covariances), seen.landmarks
    scale = _fit_scales(distances, landmarks, seen.intact, len(set(seen.photos)))
    factors = np.exp(scale[:, 0] + (landmarks * scale[:, 1:]).sum(axis=-1))
    anchor = max(np.quantile(_present((distances / factors)[group]), ANCHOR_LEVEL) for group in _groups(seen, scheme))
    anchor *= widening
    scale[:, 0], factors = scale[:, 0] + np.log(anchor / ANCHOR), factors * anchor / ANCHOR
    whitened = (block_power(seen.covariances * factors[..., None, None], -0.5) @ seen.errors[..., None])[..., 0]
    # On specimens, an error that is fine for a face in a snapshot is a gross one.
    limit = FAILURE if scheme == FACE else min(FAILURE, _GROSS * np.median(seen.nme[seen.intact]))
    cues = np.r_[seen.whole, seen.absent]
    return Calibration(
        scale,
        _fit_visibility(landmarks, seen.visible),
        np.array([_classify(cues, np.arange(len(cues)) < len(seen.whole)), _classify(seen.whole, seen.nme <= limit)]),
        *_fit_correlation(whitened.reshape(len(whitened), -1), seen),
        _fit_tail(_present((distances / factors)[seen.intact])),
    )


def _groups(seen: Observations, scheme: Scheme) -> list[np.ndarray]:
    """The trials on each of which the 90% ellipses must hold.

    Photos of faces are on the whole harder than a training set, and a network knows our own kinds of
    damage too well. So for faces they must hold on the damaged trials, and on the hardest intact ones.
    """
    if scheme != FACE:
        return [seen.intact]
    spreads = seen.whole[:, 3]
    return [seen.intact, ~seen.intact, seen.intact & (spreads >= np.quantile(spreads[seen.intact], 1 - _HARDEST))]


def _present(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]


def _fit_scales(distances: np.ndarray, cues: np.ndarray, intact: np.ndarray, photos: int) -> np.ndarray:
    """Shared slopes and each landmark's own intercept, by likelihood."""
    count, centre = distances.shape[1], cues.mean(axis=(0, 1))
    centred, shares = cues - centre, ~np.isnan(distances) * np.where(intact, 1, 0.4)[:, None]
    shares, filled = shares / shares.sum(), np.nan_to_num(distances)

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        own, slopes = weights[1 : 1 + count], weights[1 + count :]
        log_factors = weights[0] + own + centred @ slopes
        scaled = filled * np.exp(-log_factors) / _TAIL
        slope = (1 - (_TAIL / 2 + 1) * scaled / (1 + scaled)) * shares
        # With few photos, the landmarks' intercepts are drawn together.
        ridge = 4 / (photos * count)
        value = ((log_factors + (_TAIL / 2 + 1) * np.log1p(scaled)) * shares).sum() + ridge * own @ own / 2
        return value, np.r_[slope.sum(), slope.sum(axis=0) + ridge * own, np.tensordot(slope, centred, 2)]

    start = np.r_[np.log(np.nanmedian(distances)), np.zeros(count + LANDMARK_CUES)]
    # The slopes' bounds keep the order of things: a vaguer posterior never narrows an ellipse, nor does a hidden point.
    bounds = [(None, None)] * (1 + count) + [(-1, 2), (None, 0), (-1, 3), (None, 0.3)]
    weights = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    slopes = weights[1 + count :]
    intercepts = weights[0] + weights[1 : 1 + count] - centre @ slopes
    return np.c_[intercepts, np.tile(slopes, (count, 1))]


def _fit_tail(distances: np.ndarray) -> float:
    """The degrees of freedom under which the other ellipses hold best, where the 90% one does."""
    distances = distances * ANCHOR / np.quantile(distances, ANCHOR_LEVEL)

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


def _correlation(covariance: np.ndarray) -> np.ndarray:
    """The covariance with the symmetric roots of its diagonal blocks divided out."""
    inverses = block_power(diagonal_blocks(covariance), -0.5)
    return times_blocks(times_blocks(covariance, inverses).T, inverses)


def _fit_correlation(whitened: np.ndarray, seen: Observations) -> tuple[np.ndarray, float]:
    """The errors' own correlation, and the share of it that best predicts the errors of other photos."""
    # Each object counts equally, however large its error.
    whitened = np.nan_to_num(whitened / np.sqrt(np.nanmean(whitened**2, axis=1, keepdims=True)))

    def estimate(rows: np.ndarray) -> np.ndarray:
        return _correlation(rows.T @ rows / max(len(rows), 1) + 1e-3 * np.eye(rows.shape[1]))

    folds = np.unique(seen.photos, return_inverse=True)[1] % 3
    others = [estimate(whitened[folds != fold]) for fold in range(3)]
    shares = np.linspace(0, 0.9, 7)
    cost = np.zeros(len(shares))
    marked = seen.has_correlation
    for errors, own, fold in zip(whitened[marked], seen.correlations, folds[marked], strict=True):
        known = np.flatnonzero(errors)
        for index, share in enumerate(shares):
            blend = (own + share * (others[fold] - own))[np.ix_(known, known)] + 1e-6 * np.eye(len(known))
            cost[index] += np.linalg.slogdet(blend)[1] + errors[known] @ np.linalg.solve(blend, errors[known])
    return estimate(whitened), float(shares[cost.argmin()])

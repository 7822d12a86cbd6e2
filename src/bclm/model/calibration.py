"""From the raw posterior, which is overconfident, to the belief that is reported."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from bclm.core.blocks import block, block_roots, determinant, store, times, times_blocks, transposed
from bclm.core.compiled import compiled
from bclm.core.frames import Box
from bclm.core.scheme import Scheme
from bclm.model.fit import Fit
from bclm.model.stage import Belief

LANDMARK_CUES = 4
OBJECT_CUES = 7


class Cues(NamedTuple):
    """What the calibration reads from a posterior.

    covariances: the raw ones, (I, 2, 2).
    landmarks: (I, 4): each landmark's log spread and support, and the means of both.
    whole: (7,): 1, those two means, the log of the mean spread, the presence, the log-evidence per landmark,
        and the log length of the unit of error.
    """

    covariances: np.ndarray
    landmarks: np.ndarray
    whole: np.ndarray

    @classmethod
    def of(cls, belief: Belief, scheme: Scheme) -> "Cues":
        posterior = belief.posterior
        covariances, support, evidence = (
            posterior.covariances(),
            posterior.evidence.support,
            posterior.log_evidence(),
        )
        return cls(covariances, *_cues(covariances, support, belief.presence, evidence, posterior.mean, *scheme.unit))


@dataclass(frozen=True, eq=False)
class Calibration:
    """Linear models of the cues, fitted on validation photos.

    scale: (I, 5): each landmark's intercept and slopes for the log of its covariance's factor.
    visibility: (I, 5): the same for the log-odds that it is in sight.
    confidence: (2, 7): the log-odds that the object is there, and that the fit is good if it is.
    correlation: (2I, 2I): how real errors move together, once each is whitened by its own covariance.
    correlation_share: the weight of that correlation against the posterior's own.
    degrees_of_freedom: of the errors' Student-t distribution.
    """

    scale: np.ndarray
    visibility: np.ndarray
    confidence: np.ndarray
    correlation: np.ndarray
    correlation_share: float
    degrees_of_freedom: float

    def __post_init__(self) -> None:
        count = len(self.scale)
        shapes = (self.scale.shape, self.visibility.shape, self.confidence.shape, self.correlation.shape)
        if shapes != ((count, 1 + LANDMARK_CUES),) * 2 + ((2, OBJECT_CUES), (2 * count, 2 * count)):
            raise ValueError("the calibration's arrays do not agree in size")

    @classmethod
    def none(cls, count: int) -> "Calibration":
        """Reports the raw posterior."""
        zeros = np.zeros((count, 1 + LANDMARK_CUES))
        return cls(zeros, zeros, np.zeros((2, OBJECT_CUES)), np.eye(2 * count), 0.0, 1e6)

    def report(self, belief: Belief, scheme: Scheme, box: Box, image_size: tuple[int, int], mirrored: bool) -> Fit:
        posterior, matrix = belief.posterior, belief.frame.matrix
        cues = Cues.of(belief, scheme)
        points, covariances, factors, visibility, confidence = _report(
            posterior.mean, *cues, self.scale, self.visibility, self.confidence, matrix
        )
        joint = partial(self._covariance_of, belief, cues.covariances, factors)
        return Fit(
            points, covariances, visibility, confidence, box, self.degrees_of_freedom, joint, image_size, mirrored
        )

    def _covariance_of(self, belief: Belief, raw: np.ndarray, factors: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """A blend of the posterior's correlation and the measured one. Both keep every landmark's own covariance."""
        in_frame = times_blocks(slopes, belief.frame.matrix[:, :2] * np.sqrt(factors)[:, None, None])
        own, whitened = belief.posterior.covariance_of(in_frame), times_blocks(in_frame, block_roots(raw))
        return own + self.correlation_share * (whitened @ self.correlation @ whitened.T - own)


@compiled
def _cues(
    covariances: np.ndarray,
    support: np.ndarray,
    presence: float,
    log_evidence: float,
    points: np.ndarray,
    first: int,
    second: int,
) -> tuple[np.ndarray, np.ndarray]:
    count = len(covariances)
    if support.shape != (count,):
        raise ValueError("evidence needs one support for each landmark")
    landmarks, whole = np.empty((count, LANDMARK_CUES)), np.zeros(OBJECT_CUES)
    for i in range(count):
        spread = np.sqrt(np.sqrt(determinant(block(covariances, i))))
        landmarks[i, 0], landmarks[i, 1] = np.log(spread), support[i]
        whole[1] += landmarks[i, 0] / count
        whole[2] += support[i] / count
        whole[3] += spread / count
    for i in range(count):
        landmarks[i, 2], landmarks[i, 3] = whole[1], whole[2]
    whole[0], whole[3], whole[4], whole[5] = 1, np.log(whole[3]), presence, log_evidence / count
    whole[6] = np.log(np.hypot(points[first, 0] - points[second, 0], points[first, 1] - points[second, 1]) + 1e-3)
    return landmarks, whole


@compiled
def _report(
    mean: np.ndarray,
    raw: np.ndarray,
    landmarks: np.ndarray,
    whole: np.ndarray,
    scale: np.ndarray,
    visibility: np.ndarray,
    confidence: np.ndarray,
    matrix: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
    count = len(mean)
    points, covariances = np.empty((count, 2)), np.empty((count, 2, 2))
    factors, visible = np.empty(count), np.empty(count)
    linear = (matrix[0, 0], matrix[0, 1], matrix[1, 0], matrix[1, 1])
    for i in range(count):
        log_factor, log_odds = scale[i, 0], visibility[i, 0]
        for cue in range(LANDMARK_CUES):
            log_factor += scale[i, 1 + cue] * landmarks[i, cue]
            log_odds += visibility[i, 1 + cue] * landmarks[i, cue]
        factors[i], visible[i] = np.exp(log_factor), 1 / (1 + np.exp(-log_odds))
        xx, xy, _, yy = times(times(linear, block(raw, i)), transposed(linear))
        store(covariances, i, (xx * factors[i], xy * factors[i], xy * factors[i], yy * factors[i]))
        for axis in range(2):
            points[i, axis] = matrix[axis, 0] * mean[i, 0] + matrix[axis, 1] * mean[i, 1] + matrix[axis, 2]
    there = good = 0.0
    for cue in range(OBJECT_CUES):
        there, good = there + confidence[0, cue] * whole[cue], good + confidence[1, cue] * whole[cue]
    return points, covariances, factors, visible, 1 / ((1 + np.exp(-there)) * (1 + np.exp(-good)))

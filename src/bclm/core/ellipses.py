"""Error ellipses for heavy-tailed errors.

Covariances are scaled so that their Gaussian 90% ellipse holds. Other levels follow a Student-t
distribution through that ellipse, since one Gaussian cannot hold 50, 90 and 95% of real errors at once.
"""

import math
from typing import NamedTuple

import numpy as np

ANCHOR_LEVEL = 0.9
ANCHOR = -2 * math.log(1 - ANCHOR_LEVEL)
"""The squared Mahalanobis radius of a Gaussian's 90% ellipse."""


class Ellipses(NamedTuple):
    """centres (I, 2); semi_axes (I, 2) in pixels, the longer first; its angles (I,), in radians from x towards y."""

    centres: np.ndarray
    semi_axes: np.ndarray
    angles: np.ndarray

    def contain(self, points: np.ndarray) -> np.ndarray:
        """Whether each of the (I, 2) points lies in its ellipse."""
        x, y = (points - self.centres).T
        cos, sin = np.cos(self.angles), np.sin(self.angles)
        along, across = (cos * x + sin * y) / self.semi_axes[:, 0], (cos * y - sin * x) / self.semi_axes[:, 1]
        return along**2 + across**2 <= 1


def squared_radius(level: float, degrees_of_freedom: float) -> float:
    """The squared Mahalanobis radius that holds the share `level` of errors."""

    def quantile(share: float) -> float:
        return math.expm1(-2 / degrees_of_freedom * math.log1p(-share))

    return ANCHOR * quantile(level) / quantile(ANCHOR_LEVEL)


def log_density(squared_distances: np.ndarray, covariances: np.ndarray, degrees_of_freedom: float) -> np.ndarray:
    """The log-density of errors at these squared Mahalanobis distances, under the distribution of the ellipses."""
    scale = ANCHOR / math.expm1(-2 / degrees_of_freedom * math.log1p(-ANCHOR_LEVEL))
    peak = np.log(degrees_of_freedom / (2 * np.pi * scale)) - np.log(np.linalg.det(covariances)) / 2
    return peak - (degrees_of_freedom / 2 + 1) * np.log1p(squared_distances / scale)


def ellipses(centres: np.ndarray, covariances: np.ndarray, level: float, degrees_of_freedom: float) -> Ellipses:
    xx, xy, yy = covariances[:, 0, 0], covariances[:, 0, 1], covariances[:, 1, 1]
    variances = np.linalg.eigvalsh(covariances)[:, ::-1].clip(0)
    semi_axes = np.sqrt(variances * squared_radius(level, degrees_of_freedom))
    return Ellipses(centres, semi_axes, np.arctan2(2 * xy, xx - yy) / 2)

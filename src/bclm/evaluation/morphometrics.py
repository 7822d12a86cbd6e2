"""Whether predictions keep the variation in shape that a study is after. A prior can shrink it."""

from dataclasses import dataclass

import numpy as np

from bclm.core.frames import moved
from bclm.core.shapes import fill_gaps, mirror_images, procrustes, similarity

_MAX_MODES = 5


@dataclass(frozen=True, eq=False)
class ShapeComparison:
    """Labelled and predicted shapes in one Procrustes space. The K modes are the labels' principal components.

    mean: (I, 2). modes: (K, I, 2), each one standard deviation long. shares: (K,), of the labels' variance.
    labelled, predicted: (N, K), each object's scores in standard deviations.
    variance_ratio: the Procrustes variance of the predictions over that of the labels.
    """

    mean: np.ndarray
    modes: np.ndarray
    shares: np.ndarray
    labelled: np.ndarray
    predicted: np.ndarray
    variance_ratio: float

    @classmethod
    def of(cls, labels: np.ndarray, fits: np.ndarray) -> "ShapeComparison":
        """From (N, I, 2) shapes each. Where a label is missing, both sides get the prior's guess."""
        flips = np.where(mirror_images(labels)[:, None, None], (-1, 1), 1)
        known = ~np.isnan(labels[..., 0]).all(axis=0)
        labels, fits = ((shapes * flips)[:, known] for shapes in (labels, np.where(np.isnan(labels), np.nan, fits)))
        aligned = procrustes(np.r_[fill_gaps(labels), fill_gaps(fits)]).reshape(2, len(labels), -1)
        mean = aligned[0].mean(axis=0)
        _, singular, directions = np.linalg.svd(aligned[0] - mean, full_matrices=False)
        count = max(1, min(_MAX_MODES, len(labels) - 2, len(mean) - 4))
        spreads = singular[:count].clip(1e-12) / np.sqrt(len(labels) - 1)
        labelled, predicted = (aligned - mean) @ directions[:count].T / spreads
        modes = (directions[:count] * spreads[:, None]).reshape(count, -1, 2)
        variances = aligned.var(axis=1).sum(axis=1).clip(1e-24)
        shares = singular[:count] ** 2 / max((singular**2).sum(), 1e-24)
        return cls(mean.reshape(-1, 2), modes, shares, labelled, predicted, float(variances[1] / variances[0]))

    def slopes(self) -> tuple[np.ndarray, np.ndarray]:
        """Of predicted against labelled score, for each mode; and their standard errors."""
        predicted, squares = self.predicted - self.predicted.mean(axis=0), (self.labelled**2).sum(axis=0).clip(1e-24)
        slopes = (predicted * self.labelled).sum(axis=0) / squares
        left = ((predicted - slopes * self.labelled) ** 2).sum(axis=0) / (len(predicted) - 2)
        return slopes, np.sqrt(left / squares)


def upright_offsets(offsets: np.ndarray, fits: np.ndarray, upright: np.ndarray) -> np.ndarray:
    """(N, I, 2) errors along each object's own axes, so that a bias does not cancel between turned objects."""
    flips = np.where(mirror_images(np.r_[[upright] * len(fits), fits, [upright]]), -1, 1)[len(fits) : -1]
    turned = []
    for errors, points, flip in zip(offsets, fits, flips, strict=True):
        matrix = similarity(points * (flip, 1), upright) * (1, 1, 0)
        turned.append(moved(errors * (flip, 1), matrix) / np.hypot(*matrix[0, :2]))
    return np.array(turned)

"""Comparing a model's points with labels, which may follow a smaller scheme."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bclm.core.blocks import diagonal_blocks
from bclm.core.frames import Region, overlap
from bclm.core.scheme import Scheme
from bclm.errors import InputError
from bclm.faces.scheme import FACE, SMALLER_SCHEMES, predictors
from bclm.formats.record import Record
from bclm.model.fit import Fit

_FOUND = 0.5  # intersection over union
_THIN = 0.2  # Bounds of a lower aspect ratio part at the least slip.


@dataclass(frozen=True, eq=False)
class Target:
    """The L labels of one object that are scored.

    scheme: theirs.
    weights: (L, I), which predicts them from the model's points; None if they are the model's own.
    """

    labels: np.ndarray
    scheme: Scheme
    weights: np.ndarray | None

    @classmethod
    def of(cls, record: Record, scheme: Scheme) -> "Target":
        count = len(record.points)
        if count == len(scheme.names):
            target = cls(record.points, scheme, None)
        elif scheme == FACE and count in SMALLER_SCHEMES:
            sources = SMALLER_SCHEMES[count]
            weights = predictors(sources)
            target = cls(record.points[list(sources)], Scheme(tuple(map(str, sources)), unit=(0, 1)), weights)
        else:
            raise InputError(f"{record.origin}: {count} landmarks, but the model has {len(scheme.names)}")
        if target.scheme.unit_length(target.labels, target.labels) == 0:
            first, second = target.scheme.unit
            raise InputError(f"{record.origin}: landmarks {first} and {second}, the unit of error, coincide")
        return target

    def predicted(self, points: np.ndarray) -> np.ndarray:
        return points if self.weights is None else self.weights @ points

    def covariances(self, fit: Fit) -> np.ndarray:
        if self.weights is None:
            return fit.covariances
        both_axes = np.kron(self.weights, np.eye(2))
        return diagonal_blocks(both_axes @ fit.joint_covariance @ both_axes.T)

    def error(self, points: np.ndarray) -> float:
        return self.scheme.error(self.predicted(points), self.labels)

    def match(self, shapes: Sequence[np.ndarray]) -> int | None:
        """Which of these fitted shapes is this object, if any."""
        found = [index for index, points in enumerate(shapes) if self._is_found_by(points)]
        return min(found, key=lambda index: self.error(shapes[index]), default=None)

    def _is_found_by(self, points: np.ndarray) -> bool:
        if self.weights is not None:
            # The bounds of a few inner points are too small to overlap by half when a fit is merely poor.
            return self.error(points) < 50
        labelled = ~np.isnan(self.labels[:, 0])
        bounds = Region.around(self.labels)
        if min(bounds.width, bounds.height) < _THIN * bounds.size or labelled.sum() < 4:
            return self.error(points) < 20
        return overlap(Region.around(points[labelled]).box, bounds.box) >= _FOUND

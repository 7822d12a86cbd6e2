"""A second opinion from the mirror image."""

from dataclasses import dataclass

import numpy as np

from bclm.core.energies import Evidence
from bclm.experts.protocol import ExpertSet, Search

_FLIP = np.array([-1.0, 1.0])


@dataclass(frozen=True, eq=False)
class BothWays:
    """Shows `experts` the crop and its mirror image. Each counts half, since they see the same pixels.

    order: for each landmark, the one that takes its place in a mirror.
    """

    experts: ExpertSet
    order: np.ndarray

    def __post_init__(self) -> None:
        if not np.array_equal(self.order[self.order], np.arange(len(self.order))):
            raise ValueError("mirroring twice must restore the order of the landmarks")

    def look(self, crop: np.ndarray, points: np.ndarray) -> "_BothSearches":
        mirror = _Mirror(np.array([crop.shape[1] - 1.0, 0]), self.order)
        mirrored = self.experts.look(np.ascontiguousarray(crop[:, ::-1]), mirror.points(points))
        return _BothSearches(self.experts.look(crop, points), mirrored, mirror)


@dataclass(frozen=True, eq=False)
class _Mirror:
    """x → Fx + t, which is its own inverse."""

    offset: np.ndarray
    order: np.ndarray

    def points(self, points: np.ndarray) -> np.ndarray:
        return points[self.order] * _FLIP + self.offset

    def evidence(self, evidence: Evidence) -> Evidence:
        precision = evidence.precision[self.order] * (_FLIP[:, None] * _FLIP)
        information = evidence.information[self.order] * _FLIP + precision[:, :, 0] * self.offset[0]
        return Evidence(precision, information, evidence.support[self.order], evidence.presence)


@dataclass(frozen=True, eq=False)
class _BothSearches:
    plain: Search
    mirrored: Search
    mirror: _Mirror

    def evidence(self, points: np.ndarray, window: int) -> Evidence:
        other = self.mirror.evidence(self.mirrored.evidence(self.mirror.points(points), window))
        return Evidence.mean([self.plain.evidence(points, window), other])

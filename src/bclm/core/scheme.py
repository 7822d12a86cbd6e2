"""What the landmarks of an object are called, and which of them mirror each other."""

from dataclasses import dataclass

import numpy as np

FAILURE = 8.0
"""A fit has failed when its NME exceeds this."""


def mirror_order(pairs: tuple[tuple[int, int], ...], count: int) -> np.ndarray:
    """For each landmark, the one that takes its place in a mirror."""
    order = np.arange(count)
    for first, second in pairs:
        order[first], order[second] = second, first
    return order


@dataclass(frozen=True)
class Scheme:
    """Errors are measured against the distance between the two `unit` landmarks.

    Without `mirror_pairs`, the object is never mirrored.
    """

    names: tuple[str, ...]
    unit: tuple[int, int]
    mirror_pairs: tuple[tuple[int, int], ...] = ()

    def __post_init__(self) -> None:
        for first, second in (self.unit, *self.mirror_pairs):
            if not (0 <= first < len(self.names) and 0 <= second < len(self.names)):
                raise ValueError(f"the scheme has no landmarks {first} and {second}")

    def error(self, points: np.ndarray, labels: np.ndarray) -> float:
        """NME: the mean distance from the labels that are present, as a percentage of their unit."""
        return float(100 * np.nanmean(np.linalg.norm(points - labels, axis=1)) / self.unit_length(points, labels))

    def unit_length(self, points: np.ndarray, labels: np.ndarray) -> float:
        """Where a unit landmark has no label, its fitted point stands in."""
        ends = np.where(np.isnan(labels), points, labels)[list(self.unit)]
        return float(np.linalg.norm(ends[0] - ends[1]))

    @property
    def mirror_order(self) -> np.ndarray:
        return mirror_order(self.mirror_pairs, len(self.names))

    def mirrored(self, points: np.ndarray, width: int) -> np.ndarray:
        """The points as they would be labelled in the mirror image of an image this wide."""
        return (points * (-1, 1) + (width - 1, 0))[self.mirror_order]

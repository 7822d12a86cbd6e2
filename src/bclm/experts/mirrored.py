"""More opinions from the mirror image, and from the crop moved by a few pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from bclm.core.energies import Evidence
from bclm.experts.protocol import ExpertSet, Search


@dataclass(frozen=True, eq=False)
class BothWays:
    """Shows `experts` the crop and its mirror image in turn. Their evidence is averaged, since the pixels are the same.

    order: for each landmark, the one that takes its place in a mirror.
    shifts: one for each view, in whole pixels. A network's strides make it answer each a little differently.
    """

    experts: ExpertSet
    order: np.ndarray
    shifts: tuple[tuple[int, int], ...] = ((-3, -3), (3, 3))

    def __post_init__(self) -> None:
        if not np.array_equal(self.order[self.order], np.arange(len(self.order))):
            raise ValueError("mirroring twice must restore the order of the landmarks")

    def look(self, crop: np.ndarray, points: np.ndarray) -> "_Searches":
        searches = []
        for index, (x, y) in enumerate(self.shifts):
            if index % 2:
                view = _View(np.array([-1.0, 1.0]), np.array([x + crop.shape[1] - 1.0, y]), self.order)
            else:
                view = _View(np.ones(2), np.array([x, y], float), np.arange(len(points)))
            searches.append((view, self.experts.look(view.pixels(crop), view.points(points))))
        return _Searches(searches)


@dataclass(frozen=True, eq=False)
class _View:
    """A point x of the crop lies at `signs` x + `offset` in the view."""

    signs: np.ndarray
    offset: np.ndarray
    order: np.ndarray

    def pixels(self, crop: np.ndarray) -> np.ndarray:
        matrix = np.array([[self.signs[0], 0, self.offset[0]], [0, 1, self.offset[1]]])
        return cv2.warpAffine(crop, matrix, crop.shape[::-1], flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)

    def points(self, points: np.ndarray) -> np.ndarray:
        return points[self.order] * self.signs + self.offset

    def in_crop(self, evidence: Evidence) -> Evidence:
        precision = evidence.precision[self.order] * (self.signs[:, None] * self.signs)
        information = (evidence.information - evidence.precision @ self.offset)[self.order] * self.signs
        return Evidence(precision, information, evidence.support[self.order], evidence.presence)


@dataclass(frozen=True, eq=False)
class _Searches:
    searches: list[tuple[_View, Search]]

    def evidence(self, points: np.ndarray, window: int) -> Evidence:
        opinions = [view.in_crop(search.evidence(view.points(points), window)) for view, search in self.searches]
        return Evidence.mean(opinions)

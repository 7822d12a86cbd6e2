"""How a user's objects lay in their training images, which tells where to look in new ones."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bclm.core.frames import Box, Region
from bclm.detection.protocol import Detector
from bclm.images.pyramid import Pyramid

UNUSUAL = 0.05
"""The prior odds of an orientation that training did not show, against one that it did."""
_ENOUGH = 48  # pixels of `min_size` beyond which the detector would shrink the image anyway


@dataclass(frozen=True, eq=False)
class Habits:
    """orientations: (2, 4), a weight for plain and mirrored objects at each quarter turn; 0 is never tried.
    smallest: the smallest object to seek, as a share of the image's longer side.
    place: if each image held one object, its usual region, with x and y as shares of the image's width
        and height, and its sides as shares of the longer one; otherwise None.
    """

    orientations: np.ndarray
    smallest: float
    place: tuple[float, float, float, float, float, bool] | None

    def __post_init__(self) -> None:
        if self.orientations.shape != (2, 4) or not self.orientations.max() > 0 or not self.smallest > 0:
            raise ValueError("habits need weights (2, 4) and a smallest size")

    def weight(self, region: Region) -> float:
        return float(self.orientations[orientation(region)])

    def in_box(self, box: Box) -> list[Region]:
        """The ways in which an object may fill a box."""
        x, y, width, height, *_ = Region.from_box(box)
        return [
            Region(x, y, *((height, width) if turns % 2 else (width, height)), turns * math.pi / 2, bool(mirrored))
            for mirrored, turns in np.argwhere(self.orientations > 0).tolist()
        ]

    def propose(self, detector: Detector | None, image: np.ndarray, min_size: float | None) -> list[Region]:
        height, width = image.shape[:2]
        longer, regions = max(height, width), list[Region]()
        if detector:
            regions += self._detect(detector, image, min_size or max(self.smallest * longer, 12))
        if self.place:
            x, y, across, down, angle, mirrored = self.place
            regions.append(Region(x * width, y * height, across * longer, down * longer, angle, mirrored))
        return regions

    def _detect(self, detector: Detector, image: np.ndarray, min_size: float) -> Iterator[Region]:
        """The detector knows the object within an eighth of a turn, so it is shown the image each way up."""
        grey, step = Pyramid(image).level(math.nextafter(2 * min_size / _ENOUGH, 0))
        for mirrored, turns in np.argwhere(self.orientations > 0).tolist():
            shown = np.ascontiguousarray(np.rot90(grey[:, ::-1] if mirrored else grey, turns))
            for x, y, width, height, angle, _ in detector.detect(shown, min_size / step)[: 2 if self.place else None]:
                rows, columns = shown.shape
                for _ in range(turns):
                    x, y, angle, rows, columns = rows - 1 - y, x, angle + math.pi / 2, columns, rows
                if mirrored:
                    x, angle = columns - 1 - x, -angle
                yield Region(x, y, width, height, angle, bool(mirrored)).scaled(step)


def orientation(region: Region) -> tuple[int, int]:
    """Whether it is mirrored, and its nearest number of quarter turns."""
    return int(region.mirrored), round(region.angle / (math.pi / 2)) % 4

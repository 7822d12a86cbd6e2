"""Regions of an image, and the affine frames in which stages work.

Points are (x, y), and (0, 0) is the centre of the top-left pixel.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bclm.core.compiled import compiled

Box = tuple[float, float, float, float]
"""(x, y, width, height)"""


class Region(NamedTuple):
    """A box about the centre (x, y), turned by `angle` radians (clockwise on screen).

    If it is `mirrored`, its object is the mirror image of the usual one, flipped left to right before the turn.
    """

    x: float
    y: float
    width: float
    height: float
    angle: float = 0.0
    mirrored: bool = False

    @classmethod
    def from_box(cls, box: Box) -> "Region":
        left, top, width, height = box
        return cls(left + width / 2, top + height / 2, width, height)

    @classmethod
    def around(cls, points: np.ndarray, angle: float = 0.0) -> "Region":
        """The tightest region at this angle that holds the (I, 2) points; NaN points are passed over."""
        return cls(*_turned_bounds(points, angle), angle)

    @classmethod
    def of_shape(cls, points: np.ndarray, upright: np.ndarray, mirrored: bool = False) -> "Region":
        """The tightest region in which the points stand as the shape `upright` does."""
        angle = roll(points, upright * (-1.0, 1.0) if mirrored else upright)
        return cls(*_turned_bounds(points, angle), angle, mirrored)

    @property
    def box(self) -> Box:
        """The region with its turn undone."""
        return (self.x - self.width / 2, self.y - self.height / 2, self.width, self.height)

    @property
    def size(self) -> float:
        return max(self.width, self.height)

    def scaled(self, scale: float) -> "Region":
        """The same region in a copy of its image, resized by this factor."""
        x, y = (self.x + 0.5) * scale - 0.5, (self.y + 0.5) * scale - 0.5
        return Region(x, y, self.width * scale, self.height * scale, self.angle, self.mirrored)

    def placed(self, inner: "Region", unit: float) -> "Region":
        """In the image, a region that is given from this unmirrored one's centre and along its axes, in this unit."""
        cos, sin = unit * math.cos(self.angle), unit * math.sin(self.angle)
        x, y = self.x + cos * inner.x - sin * inner.y, self.y + sin * inner.x + cos * inner.y
        return Region(x, y, unit * inner.width, unit * inner.height, self.angle + inner.angle)

    def is_part_of(self, other: "Region") -> bool:
        """Whether it is smaller than an unturned region, and its centre lies well inside."""
        near = abs(self.x - other.x) < 0.45 * other.width and abs(self.y - other.y) < 0.45 * other.height
        return near and self.size < other.size


@dataclass(frozen=True, eq=False)
class Frame:
    """A `width` × `height` grid of pixels laid over an image by the affine `matrix` (2, 3), frame to image."""

    matrix: np.ndarray
    width: int
    height: int

    @property
    def mirrored(self) -> bool:
        return bool(self.matrix[0, 0] * self.matrix[1, 1] < self.matrix[0, 1] * self.matrix[1, 0])

    def to_image(self, points: np.ndarray) -> np.ndarray:
        return moved(points, self.matrix)

    def from_image(self, points: np.ndarray) -> np.ndarray:
        return (points - self.matrix[:, 2]) @ np.linalg.inv(self.matrix[:, :2]).T


@dataclass(frozen=True)
class Framing:
    """How a stage frames a region: its crop's size in pixels, and the crop's extent over the region's."""

    width: int
    height: int
    margin: float

    def scale(self, region: Region) -> float:
        """Image pixels to one frame pixel."""
        return self.margin * max(region.width / self.width, region.height / self.height)

    def frame(self, region: Region) -> Frame:
        scale = self.scale(region)
        cos, sin = scale * math.cos(region.angle), scale * math.sin(region.angle)
        x, y = (self.width - 1) / 2, (self.height - 1) / 2
        a, c = (-cos, -sin) if region.mirrored else (cos, sin)
        matrix = ((a, -sin, region.x - a * x + sin * y), (c, cos, region.y - c * x - cos * y))
        return Frame(np.array(matrix), self.width, self.height)


def moved(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """(..., 2) points under an affine (2, 3) matrix."""
    return points @ matrix[:, :2].T + matrix[:, 2]


def overlap(first: Box, second: Box) -> float:
    """Intersection over union."""
    return _overlap(np.array([first, second], np.float64), 0, 1)


def distinct(boxes: Sequence[Box] | np.ndarray, max_overlap: float) -> list[int]:
    """The indices of the boxes that overlap no earlier kept box by more than `max_overlap`."""
    if len(boxes) < 2:
        return list(range(len(boxes)))
    return _distinct(np.array(boxes, np.float64), max_overlap).tolist()


@compiled
def _overlap(boxes: np.ndarray, i: int, j: int) -> float:
    shared = 1.0
    for axis in range(2):
        end = min(boxes[i, axis] + boxes[i, axis + 2], boxes[j, axis] + boxes[j, axis + 2])
        shared *= max(end - max(boxes[i, axis], boxes[j, axis]), 0)
    return shared / (boxes[i, 2] * boxes[i, 3] + boxes[j, 2] * boxes[j, 3] - shared) if shared else 0.0


@compiled
def _distinct(boxes: np.ndarray, max_overlap: float) -> np.ndarray:
    kept, count = np.empty(len(boxes), np.int64), 0
    for i in range(len(boxes)):
        for n in range(count):
            if _overlap(boxes, i, kept[n]) > max_overlap:
                break
        else:
            kept[count], count = i, count + 1
    return kept[:count]


@compiled
def roll(points: np.ndarray, upright: np.ndarray) -> float:
    """The angle that best turns the shape `upright` into `points` (Procrustes); NaN points are passed over."""
    count = x = y = 0.0
    for i in range(len(points)):
        if not np.isnan(points[i, 0]):
            count, x, y = count + 1, x + upright[i, 0], y + upright[i, 1]
    along = across = 0.0
    for i in range(len(points)):
        if not np.isnan(points[i, 0]):
            u, v = upright[i, 0] - x / count, upright[i, 1] - y / count
            along += u * points[i, 0] + v * points[i, 1]
            across += u * points[i, 1] - v * points[i, 0]
    return math.atan2(across, along)


@compiled
def _turned_bounds(points: np.ndarray, angle: float) -> tuple[float, float, float, float]:
    cos, sin = math.cos(angle), math.sin(angle)
    left = top = np.inf
    right = bottom = -np.inf
    for i in range(len(points)):
        if not np.isnan(points[i, 0]):
            u, v = cos * points[i, 0] + sin * points[i, 1], cos * points[i, 1] - sin * points[i, 0]
            left, right, top, bottom = min(left, u), max(right, u), min(top, v), max(bottom, v)
    u, v = (left + right) / 2, (top + bottom) / 2
    return cos * u - sin * v, sin * u + cos * v, right - left, bottom - top

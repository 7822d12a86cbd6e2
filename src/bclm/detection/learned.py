"""A small, fully convolutional detector, run over an image pyramid.

It has two heads. The fine one finds objects of 16 to 32 pixels, and is used on the pyramid's largest level
only. The coarse one sees more detail and more context, and finds those of 32 to 64 pixels on every level.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from bclm.core.compiled import compiled
from bclm.core.frames import Region, distinct
from bclm.experts.network import Network
from bclm.images.crops import halve
from bclm.images.pyramid import Pyramid

STRIDES = (8, 16)
SIZES = (16, 32)
"""The smallest object of each head, in pixels; it reaches up to twice that."""
OUTPUTS = 7
"""For each cell: the log-odds; the centre (2) in cells; the log width and height in cells; the angle's cos and sin."""
PADDING = 128
"""The grey that lies beyond the image."""
SMALLEST = 18  # `min_size` is scaled to this, which leaves room for objects somewhat below it
_SAME_OBJECT = 0.35  # intersection over union


@dataclass(frozen=True, eq=False)
class LearnedDetector:
    """`threshold` is in log-odds. It is generous, since the fit's confidence has the last word."""

    network: Network
    threshold: float
    min_confidence: float

    def detect(self, image: np.ndarray, min_size: float) -> list[Region]:
        return [region for _, region in self.scored(Pyramid(image), min_size)]

    def scored(self, pyramid: Pyramid, min_size: float) -> list[tuple[float, Region]]:
        """Proposals with their log-odds, the best first."""
        level, across, down = _first_level(pyramid, min_size / SMALLEST)
        found = self._search(level, across, down, heads=(0, 1))
        # An object may overflow the image, so the last level is smaller than the coarse head's reach.
        while min(level.shape) > 1.5 * SIZES[1]:
            level, across, down = halve(level), 2 * across, 2 * down
            found += self._search(level, across, down, heads=(1,))
        return best_first(found)

    def _search(
        self, level: np.ndarray, across: float, down: float, heads: tuple[int, ...]
    ) -> list[tuple[float, Region]]:
        height, width = level.shape
        padded = cv2.copyMakeBorder(level, 0, -height % 16, 0, -width % 16, cv2.BORDER_CONSTANT, value=(PADDING,))
        outputs = self.network(padded[None])
        return [
            (peak[0], Region(*peak[1:]))
            for head in heads
            for peak in _peaks(outputs[head][0], self.threshold, STRIDES[head] * across, STRIDES[head] * down).tolist()
        ]


def best_first(found: list[tuple[float, Region]]) -> list[tuple[float, Region]]:
    """The scored regions in order, with only the best of those that are on one object."""
    found = sorted(found, reverse=True)
    return [found[index] for index in distinct([region.box for _, region in found], _SAME_OBJECT)]


def _first_level(pyramid: Pyramid, shrink: float) -> tuple[np.ndarray, float, float]:
    """The image at 1 / `shrink` of its size, and the exact factor along x and y."""
    grey, step = pyramid.level(shrink)
    height, width = grey.shape
    size = max(1, round(width * step / shrink)), max(1, round(height * step / shrink))
    return cv2.resize(grey, size), step * width / size[0], step * height / size[1]


@compiled
def _peaks(maps: np.ndarray, threshold: float, across: float, down: float) -> np.ndarray:
    """The score and the region, (N, 6), of each cell that no neighbour beats. A cell is `across` by `down` pixels."""
    outputs, rows, columns = maps.shape
    if outputs != OUTPUTS:
        raise ValueError("the detector's network does not give the outputs of a detector")
    peaks, count = np.empty((rows * columns, 6)), 0
    for row in range(rows):
        for column in range(columns):
            score = maps[0, row, column]
            if not score > threshold:
                continue
            best = score
            for y in range(max(row - 1, 0), min(row + 2, rows)):
                for x in range(max(column - 1, 0), min(column + 2, columns)):
                    best = max(best, maps[0, y, x])
            if score == best:
                cell, peak, count = maps[:, row, column], peaks[count], count + 1
                peak[0], peak[5] = score, math.atan2(cell[6], cell[5])
                peak[1], peak[2] = (column + 0.5 + cell[1]) * across - 0.5, (row + 0.5 + cell[2]) * down - 0.5
                peak[3], peak[4] = math.exp(cell[3]) * across, math.exp(cell[4]) * down
    return peaks[:count]

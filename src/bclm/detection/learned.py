"""A small, fully convolutional detector, run over an image pyramid.

It has two heads. The fine one finds objects of 16 to 32 pixels, and is needed on the pyramid's largest level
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

    def scored(self, pyramid: Pyramid, min_size: float, margin: float = math.inf) -> list[tuple[float, Region]]:
        """Proposals with their log-odds, the best first.

        On the smaller levels, the fine head's count too if they pass the threshold by `margin`.
        """
        level, across, down = _first_level(pyramid, min_size / SMALLEST)
        found = self._search(level, across, down, self.threshold)
        # An object may overflow the image, so the last level is smaller than the coarse head's reach.
        while min(level.shape) > 1.5 * SIZES[1]:
            level, across, down = halve(level), 2 * across, 2 * down
            found += self._search(level, across, down, self.threshold + margin)
        return best_first(np.concatenate(found))

    def _search(self, level: np.ndarray, across: float, down: float, fine_threshold: float) -> list[np.ndarray]:
        height, width = level.shape
        padded = cv2.copyMakeBorder(level, 0, -height % 16, 0, -width % 16, cv2.BORDER_CONSTANT, value=(PADDING,))
        heads = zip(self.network(padded[None]), (fine_threshold, self.threshold), STRIDES, strict=True)
        return [_proposals(maps[0], threshold, stride * across, stride * down) for maps, threshold, stride in heads]


def best_first(found: np.ndarray) -> list[tuple[float, Region]]:
    """From (N, 6) scores with their regions, the best on each object."""
    found = found[np.argsort(-found[:, 0], kind="stable")]
    boxes = np.hstack([found[:, 1:3] - found[:, 3:5] / 2, found[:, 3:5]])
    return [(score, Region(*region)) for score, *region in found[distinct(boxes, _SAME_OBJECT)].tolist()]


def _first_level(pyramid: Pyramid, shrink: float) -> tuple[np.ndarray, float, float]:
    """The image at 1 / `shrink` of its size, and the exact factor along x and y."""
    grey, step = pyramid.level(shrink)
    height, width = grey.shape
    size = max(1, round(width * step / shrink)), max(1, round(height * step / shrink))
    return cv2.resize(grey, size), step * width / size[0], step * height / size[1]


@compiled
def _proposals(maps: np.ndarray, threshold: float, across: float, down: float) -> np.ndarray:
    """The score and the region, (N, 6), of each cell above the threshold. A cell is `across` by `down` pixels.

    Local maxima alone will not do: a small object is hardly larger than a cell, and clutter beside it may score more.
    """
    outputs, rows, columns = maps.shape
    if outputs != OUTPUTS:
        raise ValueError("the detector's network does not give the outputs of a detector")
    found, count = np.empty((rows * columns, 6)), 0
    for row in range(rows):
        for column in range(columns):
            if maps[0, row, column] > threshold:
                cell, one, count = maps[:, row, column], found[count], count + 1
                one[0], one[5] = cell[0], math.atan2(cell[6], cell[5])
                one[1], one[2] = (column + 0.5 + cell[1]) * across - 0.5, (row + 0.5 + cell[2]) * down - 0.5
                one[3], one[4] = math.exp(cell[3]) * across, math.exp(cell[4]) * down
    return found[:count]

"""A small, fully convolutional detector, run over an image pyramid.

It has two heads. The fine one finds objects of 16 to 32 pixels, and is used on the pyramid's largest level
only. The coarse one sees more detail and more context, and finds those of 32 to 64 pixels on every level.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from bclm.core.frames import Region, distinct
from bclm.experts.network import Network
from bclm.images.crops import halve, to_grey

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
        return [region for _, region in self.scored(image, min_size)]

    def scored(self, image: np.ndarray, min_size: float) -> list[tuple[float, Region]]:
        """Proposals with their log-odds, the best first."""
        level, across, down = _first_level(image, min_size / SMALLEST)
        found = self._search(level, across, down, heads=(0, 1))
        # An object may overflow the image, so the last level is smaller than the coarse head's reach.
        while min(level.shape) > 1.5 * SIZES[1]:
            level, across, down = halve(level), 2 * across, 2 * down
            found += self._search(level, across, down, heads=(1,))
        found.sort(reverse=True)
        return [found[index] for index in distinct([region.box for _, region in found], _SAME_OBJECT)]

    def _search(
        self, level: np.ndarray, across: float, down: float, heads: tuple[int, ...]
    ) -> list[tuple[float, Region]]:
        height, width = level.shape
        padded = cv2.copyMakeBorder(level, 0, -height % 16, 0, -width % 16, cv2.BORDER_CONSTANT, value=(PADDING,))
        outputs = self.network(padded[None])
        found = []
        for head in heads:
            maps, stride = outputs[head][0], STRIDES[head]
            if maps[0].max() <= self.threshold:
                continue
            peaks = (maps[0] > self.threshold) & (maps[0] >= cv2.dilate(maps[0], np.ones((3, 3), np.uint8)))
            for row, column in np.argwhere(peaks).tolist():
                score, x, y, log_width, log_height, cos, sin = maps[:, row, column].tolist()
                x, y = (column + 0.5 + x) * stride * across - 0.5, (row + 0.5 + y) * stride * down - 0.5
                size = math.exp(log_width) * stride * across, math.exp(log_height) * stride * down
                found.append((score, Region(x, y, *size, math.atan2(sin, cos))))
        return found


def _first_level(image: np.ndarray, shrink: float) -> tuple[np.ndarray, float, float]:
    """The grey image at 1 / `shrink` of its size, and the exact factor along x and y."""
    grey, step = to_grey(image), 1
    while shrink >= 2 * step and min(grey.shape) >= 2:
        grey, step = halve(grey), 2 * step
    height, width = grey.shape
    size = max(1, round(width * step / shrink)), max(1, round(height * step / shrink))
    return cv2.resize(grey, size), step * width / size[0], step * height / size[1]

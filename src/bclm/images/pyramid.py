"""An image at every power of two, for many small crops of it."""

import numpy as np

from bclm.core.frames import Framing, Region
from bclm.images.crops import MAX_SHRINK, cut, halve, to_grey


class Pyramid:
    """Its levels are grey, and each is made when it is first needed."""

    def __init__(self, image: np.ndarray) -> None:
        self._levels = [to_grey(image)]

    def level(self, shrink: float) -> tuple[np.ndarray, int]:
        """The smallest level that is shrunk by no more than this, and its own factor."""
        levels, index = self._levels, 0
        while shrink >= 2 << index and min(levels[index].shape) >= 2:
            index += 1
            if index == len(levels):
                levels.append(halve(levels[-1]))
        return levels[index], 1 << index

    def cut(self, region: Region, framing: Framing) -> np.ndarray:
        level, step = self.level(2 * framing.scale(region) / MAX_SHRINK)
        return cut(level, framing.frame(region.scaled(1 / step)))

"""What a model asks of a detector."""

from typing import Protocol

import numpy as np

from bclm.core.frames import Region


class Detector(Protocol):
    @property
    def min_confidence(self) -> float:
        """Fits of proposed regions that fall below this confidence are dropped."""
        ...

    def detect(self, image: np.ndarray, min_size: float) -> list[Region]:
        """Regions of a uint8 image that may hold an object of `min_size` pixels or more."""
        ...


def default_min_size(image_size: tuple[int, ...]) -> float:
    """40 pixels or 1/50 of the longer side; less in a thumbnail, whose face may be smaller than that."""
    return min(max(40, max(image_size) / 50), max(min(image_size) / 2.5, 12))

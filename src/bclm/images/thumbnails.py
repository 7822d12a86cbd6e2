"""Small pictures of objects, aligned by their landmarks so that they can be compared."""

import numpy as np

from bclm.core.frames import Frame, Framing, Region
from bclm.core.shapes import similarity
from bclm.images.crops import cut


class Thumbnails:
    """In each of them, the object lies as nearly as it can on the (I, 2) `shape`."""

    def __init__(self, framing: Framing, shape: np.ndarray) -> None:
        self._framing, self._template = framing, framing.frame(Region.around(shape)).from_image(shape)

    def of(self, image: np.ndarray, points: np.ndarray, mirrored: bool = False) -> np.ndarray:
        flip = np.array([-1.0 if mirrored else 1.0, 1, 1])
        matrix = similarity(self._template * flip[:2], points) * flip
        return cut(image, Frame(matrix, self._framing.width, self._framing.height))

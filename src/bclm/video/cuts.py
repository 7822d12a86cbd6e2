"""Noticing that the scene has changed."""

import cv2
import numpy as np

from bclm.images.crops import to_grey

_SIZE = (32, 24)
_CHANGED = 12  # grey levels


class Cuts:
    """A cut changes nearly all of the picture, into something unlike it. A flash, a pan or a passer-by does not."""

    def __init__(self) -> None:
        self._last: np.ndarray | None = None
        self._shape: tuple[int, ...] = ()

    def is_cut(self, image: np.ndarray) -> bool:
        small = to_grey(cv2.resize(image, _SIZE))
        resized, self._shape = image.shape[:2] != self._shape, image.shape[:2]
        if self._last is not None and not resized:
            changed = cv2.countNonZero(cv2.threshold(cv2.absdiff(small, self._last), _CHANGED, 1, cv2.THRESH_BINARY)[1])
            if changed < 0.65 * small.size:
                self._last = small
                return False
            if small.std() < 5:  # A blank frame hides the scene. What follows it is compared with what went before.
                return False
            alike = cv2.matchTemplate(small, self._last, cv2.TM_CCOEFF_NORMED)[0, 0] > 0.4
        self._last = small
        return resized or not alike

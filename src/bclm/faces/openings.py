"""How far the eyes and the mouth are open: the mean gap between lids or lips, over the width."""

from typing import NamedTuple

import numpy as np

# The two corners, and then an upper and a lower landmark for each of two gaps.
_PARTS = np.array([(36, 39, 37, 41, 38, 40), (42, 45, 43, 47, 44, 46), (60, 64, 61, 67, 63, 65)])
_SPANS = np.eye(68)[_PARTS.ravel()[::2]] - np.eye(68)[_PARTS.ravel()[1::2]]
_HALVES = np.full(3, 0.5)


class Openings(NamedTuple):
    """Right and left are the person's own. An eye is about 0.3 when open, and below 0.1 when shut."""

    right_eye: float
    left_eye: float
    mouth: float


def openings(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The three values of `Openings`, and their slopes (3, 136) by the 68 points' coordinates."""
    offsets = (_SPANS @ points).reshape(3, 3, 2)
    lengths = np.hypot(offsets[..., 0], offsets[..., 1]) + 1e-9
    values = (lengths[:, 1] + lengths[:, 2]) / (2 * lengths[:, 0])
    by_length = np.array([-values, _HALVES, _HALVES]).T / lengths[:, :1]
    slopes = _SPANS.reshape(3, 3, -1).swapaxes(1, 2) @ (offsets * (by_length / lengths)[..., None])
    return values, slopes.reshape(3, -1)

"""Cutting a frame out of an image."""

import math

import cv2
import numpy as np

from bclm.core.frames import Frame

MAX_SHRINK = 1.5  # Bilinear sampling aliases beyond this, so the image is halved first.
_MAX_WARPED = 30_000  # OpenCV warps with 16-bit coordinates.
_MAX_AVERAGED = 8  # Averaging more than 8 × 8 pixels into one costs time and changes nothing.


def to_grey(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def halve(image: np.ndarray) -> np.ndarray:
    """Average blocks of 2 × 2 pixels; an odd last row or column is dropped."""
    height, width = image.shape[0] // 2, image.shape[1] // 2
    return cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


def cut(image: np.ndarray, frame: Frame) -> np.ndarray:
    """The frame's pixels as grey uint8 (height, width), reading only the part of the image under it.

    Beyond the image, its edge is repeated.
    """
    (a, b, x), (c, d, y) = frame.matrix.tolist()
    shrink = math.sqrt(abs(a * d - b * c))
    if shrink <= MAX_SHRINK and image.ndim == 2 and image.flags.c_contiguous and max(image.shape) <= _MAX_WARPED:
        return _sampled(image, frame.matrix, frame)  # There is nothing to prepare.
    left, right = span(x, a * frame.width, b * frame.height, shrink, image.shape[1])
    top, bottom = span(y, c * frame.width, d * frame.height, shrink, image.shape[0])
    step = max(1, int(shrink / _MAX_AVERAGED * 2))
    part = image[top:bottom, left:right]
    if step > 1 and min(part.shape[:2]) >= step:
        size = (part.shape[1] // step, part.shape[0] // step)
        part = cv2.resize(part[: size[1] * step, : size[0] * step], size, interpolation=cv2.INTER_LINEAR)
    else:
        step = 1
    part = to_grey(part)
    while shrink > MAX_SHRINK * step and min(part.shape) >= 2:
        part, step = halve(part), 2 * step
    # Pixel 0 of the shrunken part is centred (step - 1) / 2 from its first source pixel.
    x, y = x - left - (step - 1) / 2, y - top - (step - 1) / 2
    return _sampled(part, np.array(((a / step, b / step, x / step), (c / step, d / step, y / step))), frame)


def _sampled(grey: np.ndarray, matrix: np.ndarray, frame: Frame) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(grey, matrix, (frame.width, frame.height), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def span(origin: float, first: float, second: float, shrink: float, limit: int) -> tuple[int, int]:
    """The pixels, at least one, that a parallelogram covers along one axis of the image."""
    spare = 2 * shrink + 2
    start = min(max(int(origin + min(first, 0) + min(second, 0) - spare), 0), limit - 1)
    return start, max(min(int(origin + max(first, 0) + max(second, 0) + spare), limit), start + 1)

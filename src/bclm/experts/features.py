"""The features that patch experts read: float32 (C, H, W) from a grey crop, indifferent to lighting."""

from collections.abc import Callable

import cv2
import numpy as np

from bclm.core.compiled import compiled

_NEIGHBOURHOOD = (11, 11)
_NOISE_FLOOR = 3.0  # grey levels; without it, flat skin would be amplified into texture


def normalised_pixels(crop: np.ndarray) -> np.ndarray:
    """Each pixel less its neighbourhood's mean, over the neighbourhood's mean deviation."""
    mean = cv2.blur(crop, _NEIGHBOURHOOD)
    return _standardise(crop, mean, cv2.blur(cv2.absdiff(crop, mean), _NEIGHBOURHOOD))


def oriented_gradients(crop: np.ndarray) -> np.ndarray:
    """The smoothed strength of edges at 0°, 45°, 90° and 135°, relative to all edges in the neighbourhood."""
    strengths, total = _edge_strengths(*cv2.spatialGradient(crop))
    smooth = cv2.blur(strengths.reshape(-1, crop.shape[1]), (3, 3)).reshape(strengths.shape)
    return _relative(smooth, cv2.blur(total, _NEIGHBOURHOOD))


FEATURES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "pixels": normalised_pixels,
    "gradients": oriented_gradients,
}


@compiled
def _standardise(values: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    result = np.empty((1, values.shape[0], values.shape[1]), np.float32)
    for y in range(values.shape[0]):
        for x in range(values.shape[1]):
            difference = np.float32(values[y, x]) - np.float32(mean[y, x])
            result[0, y, x] = difference / (np.float32(scale[y, x]) + np.float32(_NOISE_FLOOR))
    return result


@compiled
def _edge_strengths(across: np.ndarray, down: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each gradient, split between the axis and the diagonal that it lies between; and the sum of the four."""
    height, width = across.shape
    strengths, total = np.empty((4, height, width), np.uint8), np.empty((height, width), np.uint8)
    for y in range(height):
        for x in range(width):
            u, v = across[y, x], down[y, x]
            diagonal = min(min(abs(u), abs(v)) * 3 // 4, 255)
            strengths[0, y, x] = min(max(abs(u) - abs(v), 0) // 2, 255)
            strengths[1, y, x] = diagonal if u * v > 0 else 0
            strengths[2, y, x] = min(max(abs(v) - abs(u), 0) // 2, 255)
            strengths[3, y, x] = diagonal if u * v < 0 else 0
            total[y, x] = min(abs(abs(u) - abs(v)) // 2 + diagonal, 255)
    return strengths, total


@compiled
def _relative(strengths: np.ndarray, total: np.ndarray) -> np.ndarray:
    result = np.empty(strengths.shape, np.float32)
    for channel in range(len(strengths)):
        for y in range(total.shape[0]):
            for x in range(total.shape[1]):
                share = np.float32(strengths[channel, y, x]) / (np.float32(total[y, x]) + np.float32(_NOISE_FLOOR))
                result[channel, y, x] = np.float32(2) * np.sqrt(share) - np.float32(1)
    return result

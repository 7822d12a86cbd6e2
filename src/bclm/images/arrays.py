"""Turning the arrays that users pass into 8-bit grey or RGB."""

import cv2
import numpy as np

from bclm.errors import InputError


def from_array(image: np.ndarray) -> np.ndarray:
    """uint8 (H, W) or (H, W, 3). An array that is so already is returned as it is."""
    if image.ndim == 3 and image.shape[2] == 1:
        image = image[..., 0]
    if not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (3, 4))) or image.size == 0:
        raise InputError(f"the image has shape {image.shape}; pass grey (H, W), RGB (H, W, 3) or RGBA (H, W, 4)")
    if image.ndim == 3 and image.shape[2] == 4:
        return flatten_alpha(image if image.dtype == np.uint8 else _to_bytes_with_alpha(image))
    return image if image.dtype == np.uint8 else _to_bytes(image)


def stretch_to_bytes(values: np.ndarray) -> np.ndarray:
    """Scale the brightest value to 255: cameras and scanners fill 10, 12 or 14 of their 16 bits."""
    low, high = min(float(values.min()), 0.0), float(values.max())
    if not np.isfinite(high - low):
        raise ValueError("it holds NaN or infinite values")
    return ((values.astype(np.float32) - low) * (255 / ((high - low) or 1)) + 0.5).astype(np.uint8)


def flatten_alpha(image: np.ndarray) -> np.ndarray:
    """Lay uint8 RGBA over white."""
    alpha = cv2.cvtColor(image[..., 3], cv2.COLOR_GRAY2RGB)
    return cv2.bitwise_not(cv2.multiply(~image[..., :3], alpha, scale=1 / 255))


def _to_bytes(image: np.ndarray) -> np.ndarray:
    if image.dtype.kind not in "uif":
        raise InputError(f"the image has type {image.dtype}; pass uint8, uint16, or floats from 0 to 1")
    low, high = float(image.min()), float(image.max())
    if not (np.isfinite(high) and low >= -0.2 * high):  # Resampling may undershoot a little.
        raise InputError(f"the image's values run from {low:g} to {high:g}; pass 0 to 255, or floats from 0 to 1")
    if high > 300:
        return stretch_to_bytes(image.clip(0))
    scale = 255 if image.dtype.kind == "f" and high <= 1.5 else 1
    return (image.astype(np.float32) * scale + 0.5).clip(0, 255).astype(np.uint8)


def _to_bytes_with_alpha(image: np.ndarray) -> np.ndarray:
    return np.dstack([_to_bytes(image[..., :3]), _to_bytes(image[..., 3])])

"""Crops for people and for other networks: in colour, and free of aliasing at any scale."""

import math

import cv2
import numpy as np

from bclm.core.frames import Frame
from bclm.images.crops import halve, span

_SHARP_ENOUGH = 1.25  # Up to this shrink, bilinear sampling reads every pixel.
_BLUR, _LEAST_PADDING = 0.02, 0.3  # FFHQ's, in crop sides
_SKETCH = 128  # Blurred padding is computed at this size.


def warp(image: np.ndarray, frame: Frame, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
    """The frame's pixels, with black beyond the image."""
    matrix, shrink = frame.matrix.copy(), math.sqrt(abs(np.linalg.det(frame.matrix[:, :2])))
    if shrink > _SHARP_ENOUGH:
        if border == cv2.BORDER_CONSTANT or not padded_share(frame, (image.shape[1], image.shape[0])):
            (left, right), (top, bottom) = (
                span(row[2], row[0] * frame.width, row[1] * frame.height, shrink, limit)
                for row, limit in zip(matrix, image.shape[1::-1], strict=True)
            )
            image = image[top:bottom, left:right]
            matrix[:, 2] -= (left, top)
        matrix[:, 2] += 0.5  # Scaling is about the image's corner, not its first pixel's centre.
        while shrink >= 4 and min(image.shape[:2]) >= 2:
            image, matrix, shrink = halve(image), matrix / 2, shrink / 2
        size = np.maximum(np.rint(np.array(image.shape[1::-1]) / shrink), 1).astype(int)
        matrix *= (size / image.shape[1::-1])[:, None]
        matrix[:, 2] -= 0.5
        image = cv2.resize(image, size.tolist(), interpolation=cv2.INTER_AREA)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, (frame.width, frame.height), flags=flags, borderMode=border)


def warp_with_blurred_padding(image: np.ndarray, frame: Frame) -> np.ndarray:
    """As FFHQ pads: the image's reflection, which blurs from a little inside its edge, and fades to its median."""
    crop, size = warp(image, frame, cv2.BORDER_REFLECT_101), np.array(image.shape[1::-1])
    side, corners = np.hypot(*frame.matrix[:, 0]) * frame.width, _corners(frame)
    # A border of a tenth of the crop must also lie inside the image.
    before, after = 0.2 * side - corners.min(axis=0), corners.max(axis=0) + 0.2 * side - size
    if max(*before, *after) <= 0.1 * side:
        return crop
    grid = (np.indices((_SKETCH, _SKETCH))[::-1].transpose(1, 2, 0) + 0.5) * frame.width / _SKETCH - 0.5
    places, least = frame.to_image(grid), _LEAST_PADDING * side
    depth = np.maximum(-places / np.maximum(before, least), (places - size + 1) / np.maximum(after, least)).max(axis=-1)
    sketch = cv2.resize(crop, (_SKETCH, _SKETCH), interpolation=cv2.INTER_AREA).reshape(_SKETCH, _SKETCH, -1)
    blurred = cv2.GaussianBlur(sketch.astype(np.float32), (0, 0), _BLUR * _SKETCH).reshape(sketch.shape)
    inside = sketch[depth < 0] if (depth < 0).any() else sketch[0]
    blurred += (np.median(inside, axis=0) - blurred) * depth.clip(0, 1)[..., None]
    share = cv2.resize((3 * depth + 1).clip(0, 1).astype(np.float32), crop.shape[1::-1])
    return cv2.blendLinear(cv2.resize(blurred.round().astype(np.uint8), crop.shape[1::-1]), crop, share, 1 - share)


def padded_share(frame: Frame, image_size: tuple[int, int]) -> float:
    """How much of the frame lies beyond an image of this (width, height)."""
    corners = _corners(frame).astype(np.float32)
    if corners.min() >= -0.5 and (corners.max(axis=0) + 0.5 <= image_size).all():
        return 0.0
    whole = _corners(Frame(np.eye(2, 3), *image_size)).astype(np.float32)
    return max(0.0, 1 - cv2.intersectConvexConvex(corners, whole)[0] / cv2.contourArea(corners))


def _corners(frame: Frame) -> np.ndarray:
    return frame.to_image(np.array([(0, 0), (frame.width, 0), (frame.width, frame.height), (0, frame.height)]) - 0.5)

"""Making crops harder: covers, light, blur, noise and bends."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from bclm.training.data.store import Pixels

LOWEST_RESOLUTION = 0.22
"""The share of a crop's own."""
_BUMPS = np.linspace(0.15, 0.85, 4)  # where a bend pushes, along each axis of the crop


def random_patch(images: Sequence[Pixels], width: int, height: int, random: Generator) -> np.ndarray:
    """A random part of one of the images, at a random scale."""
    image = np.asarray(images[int(random.integers(len(images)))])
    scale = min(image.shape[1] / width, image.shape[0] / height) * np.exp(random.uniform(-1.6, 0))
    across, down = max(1, int(width * scale)), max(1, int(height * scale))
    left, top = random.integers(image.shape[1] - across + 1), random.integers(image.shape[0] - down + 1)
    patch = cv2.resize(image[top : top + down, left : left + across], (width, height))
    return cv2.flip(patch, 1) if random.random() < 0.5 else patch


def cover(crop: np.ndarray, textures: Sequence[Pixels], random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """The crop with a random shape over part of it, and that shape's mask (255 where covered)."""
    height, width = crop.shape
    size = np.array([width, height])
    mask = np.zeros_like(crop)
    centre, reach = random.uniform(0.1, 0.9, 2) * size, random.uniform(0.08, 0.36, 2) * size
    kind = random.random()
    if kind < 0.35:
        cv2.ellipse(mask, (tuple(centre), tuple(2 * reach), random.uniform(0, 180)), (255,), -1)
    elif kind < 0.75:
        angle = random.uniform(0, 180) * (random.random() < 0.6)
        sides = 2 * reach * random.permutation([1, random.uniform(1, 2.5)])
        cv2.fillConvexPoly(mask, cv2.boxPoints((tuple(centre), tuple(sides), angle)).astype(np.int32), (255,))
    else:  # strokes, as of hair, fingers or a microphone
        path = centre + random.normal(0, 0.2, (random.integers(2, 6), 2)) * size
        cv2.polylines(mask, [path.astype(np.int32)], False, (255,), 1 + int(random.uniform(0, 0.14) * width))
    texture = random_patch(textures, width, height, random)
    if random.random() < 0.4:  # plain, as of skin or cloth
        contrast = random.uniform(0, 0.4)
        texture = cv2.convertScaleAbs(texture, alpha=contrast, beta=random.uniform(0, 255) * (1 - contrast))
    alpha = cv2.blur(mask, (3, 3) if random.random() < 0.6 else (1, 1)).astype(np.float32) / 255
    return cv2.blendLinear(texture, crop, alpha, 1 - alpha), mask


def uncovered(mask: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether each of the (I, 2) points is clear of a cover's mask."""
    x, y = points.round().astype(int).clip(0, np.array(mask.shape[::-1]) - 1).T
    return mask[y, x] == 0


def relight(crop: np.ndarray, random: Generator) -> np.ndarray:
    """Change gamma and contrast, and sometimes light the crop unevenly."""
    curve = (np.arange(256) / 255) ** np.exp(random.normal(0, 0.3))
    gain = np.exp(random.uniform(-1.5, 0.4)) if random.random() < 0.3 else 1.0
    curve = curve * gain + random.uniform(0, 1) * max(1 - gain, 0) ** 2
    crop = cv2.LUT(crop, (curve.clip(0, 1) * 255 + 0.5).astype(np.uint8))
    if random.random() < 0.4:
        cells = random.integers(2, 6)
        light = np.exp(random.normal(-0.1, 0.3, (cells, cells))).astype(np.float32)
        crop = cv2.multiply(crop, cv2.resize(light, crop.shape[::-1]), dtype=cv2.CV_8U)
    return crop


def degrade(crop: np.ndarray, random: Generator, lowest_resolution: float = LOWEST_RESOLUTION) -> np.ndarray:
    """Sometimes lose resolution or focus, or gain noise and compression artefacts."""
    height, width = crop.shape
    kind = random.random()
    if kind < 0.16:
        scale = np.exp(random.uniform(np.log(lowest_resolution), -0.2))
        crop = cv2.resize(crop, (round(width * scale), round(height * scale)), interpolation=cv2.INTER_AREA)
    elif kind < 0.26:
        spread = random.uniform(0.3, 0.45 / lowest_resolution, 2)
        crop = cv2.GaussianBlur(crop, (0, 0), spread[0], sigmaY=spread[1])
    elif kind < 0.36:
        crop = cv2.addWeighted(crop, 1.6, cv2.blur(crop, (3, 3)), -0.6, 0)
    if random.random() < 0.2:
        noise = random.standard_normal(crop.shape, np.float32) * np.float32(random.uniform(0, 0.2) * crop.std())
        crop = cv2.add(crop, noise, dtype=cv2.CV_8U)
    if random.random() < 0.1:
        _, coded = cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(20, 80))])
        crop = np.asarray(cv2.imdecode(coded, cv2.IMREAD_GRAYSCALE))
    return crop if crop.shape == (height, width) else cv2.resize(crop, (width, height))


def bend(crop: np.ndarray, points: np.ndarray, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Warp a crop and its points smoothly, which makes a new individual of the same kind."""
    height, width = crop.shape
    size = np.array([width, height])
    pushes = random.normal(0, 0.022, (2, len(_BUMPS), len(_BUMPS))) * size[:, None, None]
    columns, rows = np.arange(width), np.arange(height)
    shift_x, shift_y = _bumps(rows / height) @ pushes @ _bumps(columns / width).T
    moved = points
    for _ in range(4):  # The warp is given backwards, so the points are its fixed point.
        across, down = _bumps(moved.T / size[:, None])
        moved = points - ((down @ pushes) * across).sum(axis=-1).T
    source = (shift_x + columns).astype(np.float32), (shift_y + rows[:, None]).astype(np.float32)
    return cv2.remap(crop, *source, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE), moved


def _bumps(positions: np.ndarray) -> np.ndarray:
    return np.exp((positions[..., None] - _BUMPS) ** 2 / (-2 * 0.17**2))

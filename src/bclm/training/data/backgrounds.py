"""Images without the object: the user's own, or made up for users who have none."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from bclm.errors import InputError
from bclm.images.crops import to_grey
from bclm.images.reading import read_image
from bclm.progress import tracked
from bclm.training.data.dataset import Dataset, Sample
from bclm.training.data.store import Pixels, Store

_MAX_SIDE = 640  # pixels along the shorter side
_MADE_UP = 48  # of each kind


def read_backgrounds(paths: Sequence[Path]) -> list[Pixels]:
    store = Store()
    return [store.add(_read(path)) for path in tracked(paths, "Reading backgrounds")]


def made_up_backgrounds(dataset: Dataset, random: Generator) -> list[Pixels]:
    """The training images with their objects painted over, and clutter of every scale and contrast."""
    store, samples = Store(), dataset.samples[:: 1 + len(dataset.samples) // _MADE_UP]
    painted = [store.add(_painted_out(sample.halved_to(_MAX_SIDE / 2))) for sample in samples]
    return [*painted, *(store.add(_dead_leaves(random)) for _ in range(_MADE_UP))]


def _read(path: Path) -> np.ndarray:
    image = to_grey(read_image(path))
    if min(image.shape) < 32:
        raise InputError(f"{path}: a background must be at least 32 pixels each way")
    scale = _MAX_SIDE / min(image.shape)
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) if scale < 1 else image


def _painted_out(sample: Sample) -> np.ndarray:
    image = sample.image.copy()
    grey = (float(np.median(image)),)
    for points in (sample.points, *sample.neighbours):
        hull = cv2.convexHull(points.round().astype(np.int32))
        cv2.fillConvexPoly(image, hull, grey)
        cv2.polylines(image, [hull], True, grey, 1 + int(0.15 * np.ptp(points, axis=0).max()))
    return image


def _dead_leaves(random: Generator, side: int = 256) -> np.ndarray:
    """Shapes dropped on each other, which have the statistics of natural images; from nearly none to many."""
    level, contrast = random.uniform(30, 225), random.uniform(5, 80)
    image = np.full((side, side), level, np.uint8)
    for _ in range(int(600 ** random.random())):
        centre, size = random.uniform(0, side, 2), 4 * 40 ** random.random() ** 2
        axes = size * np.array([1, random.uniform(0.05, 1)])
        width = -1 if random.random() < 0.7 else int(random.integers(1, 4))
        grey = (float(np.clip(random.normal(level, contrast), 0, 255)),)
        cv2.ellipse(image, (tuple(centre), tuple(axes), random.uniform(0, 180)), grey, width, cv2.LINE_AA)
    noise = random.normal(0, 20 * random.random() ** 3, image.shape)
    return (cv2.GaussianBlur(image, (0, 0), random.uniform(0.4, 1.5)) + noise).clip(0, 255).astype(np.uint8)

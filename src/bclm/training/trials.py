"""Validation objects made harder, for calibration: real photos are worse than training sets."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from bclm.core.frames import Region
from bclm.training import damage
from bclm.training.dataset import Dataset, Sample

Propose = Callable[[Sample, Generator], Region | None]
"""Gives the region that a fit of the sample starts from, or None if a detector would miss it."""


class Trial(NamedTuple):
    sample: Sample
    visible: np.ndarray
    region: Region


def trials(
    validation: Dataset, textures: Sequence[np.ndarray], propose: Propose, count: int, random: Generator
) -> Iterator[Trial]:
    """About half are left as they are; the others are covered, badly lit, blurred or shrunk."""
    validation = validation.with_mirror_images()
    for index in random.choice(len(validation.samples), count, p=validation.sampling_weights()):
        sample = validation.samples[index]
        image, points, visible = sample.image.copy(), sample.points, np.ones(len(sample.points), bool)
        if random.random() < 0.3:
            visible = _cover(image, points, textures, random)
        if random.random() < 0.3:
            image = damage.degrade(damage.relight(image, random), random, lowest_resolution=0.18)
        scale = random.uniform(24, 56) / Region.around(points).size
        if random.random() < 0.1 and scale < 1:
            image, points = shrink(image, points, scale)
        sample = Sample(image, points, sample.photo)
        if region := propose(sample, random):
            yield Trial(sample, visible, region)


def shrink(image: np.ndarray, points: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    smaller = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return smaller, (points + 0.5) * scale - 0.5


def _cover(image: np.ndarray, points: np.ndarray, textures: Sequence[np.ndarray], random: Generator) -> np.ndarray:
    """Cover part of the object in place, and say which points remain in sight."""
    margin = 0.1 * Region.around(points).size
    left, top = (points.min(axis=0) - margin).clip(0).astype(int)
    right, bottom = (points.max(axis=0) + margin + 1).astype(int)
    part = image[top:bottom, left:right]
    part[:], mask = damage.cover(part, textures, random)
    return damage.uncovered(mask, points - (left, top))

"""Validation objects made harder, for calibration: real photos are worse than training sets."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from bclm.core.frames import Region
from bclm.faces.scheme import FACE
from bclm.training.data import damage
from bclm.training.data.dataset import Dataset, Sample
from bclm.training.data.store import Pixels

Propose = Callable[[Sample, Generator], Region | None]
"""Gives the region that a fit of the sample starts from, or None if a detector would miss it."""


class Trial(NamedTuple):
    """A trial is `intact` if its image is as the user gave it."""

    sample: Sample
    visible: np.ndarray
    region: Region
    intact: bool


def trials(
    validation: Dataset, textures: Sequence[Pixels], propose: Propose, count: int, random: Generator
) -> Iterator[Trial]:
    """About half are left as they are; the others are covered, badly lit, blurred or shrunk.

    Faces come from anywhere, so rare poses are drawn more often. A user's next specimens are like their last.
    """
    validation, wild = validation.with_mirror_images(), validation.scheme == FACE
    indices = np.resize(random.permutation(len(validation.samples)), count)
    for index in random.choice(len(validation.samples), count, p=validation.sampling_weights()) if wild else indices:
        sample = validation.samples[index]
        image, visible = sample.image.copy(), np.ones(len(sample.points), bool)
        covered, degraded, shrunk = random.random(3) < (0.3, 0.3, 0.1)
        if covered:
            visible = _cover(image, sample.points, textures, random)
        if degraded:
            image = damage.degrade(damage.relight(image, random), random, lowest_resolution=0.18)
        sample = replace(sample, pixels=image)
        if shrunk and (scale := random.uniform(24, 56) / Region.around(sample.points).size) < 1:
            sample = sample.shown_in(shrink(image, scale), scale, (scale - 1) / 2)
        if region := propose(sample, random):
            yield Trial(sample, visible, region, not (covered or degraded or shrunk))


def shrink(image: np.ndarray, scale: float) -> np.ndarray:
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _cover(image: np.ndarray, points: np.ndarray, textures: Sequence[Pixels], random: Generator) -> np.ndarray:
    """Cover part of the object in place, and say which points remain in sight."""
    margin = 0.1 * Region.around(points).size
    left, top = (points.min(axis=0) - margin).clip(0).astype(int)
    right, bottom = (points.max(axis=0) + margin + 1).astype(int)
    part = image[top:bottom, left:right]
    part[:], mask = damage.cover(part, textures, random)
    return damage.uncovered(mask, points - (left, top))

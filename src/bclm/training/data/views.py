"""Random views of labelled objects, as a stage will meet them: loosely framed, turned and damaged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bclm.core.frames import Frame, Framing, Region, roll
from bclm.images.crops import cut
from bclm.training.data import damage
from bclm.training.data.dataset import Dataset, Sample
from bclm.training.data.store import Pixels


@dataclass(frozen=True)
class Jitter:
    """How far a stage's regions stray from the tight one: standard deviations, in sizes and radians."""

    shift: float
    scale: float
    angle: float
    stray_share: float = 0.0
    """The share of regions that stray twice as far, and turn by up to 55°."""
    raised_share: float = 0.0
    """The share that are higher and larger, as the boxes of face detectors are."""

    def region(self, points: np.ndarray, angle: float, random: Generator) -> Region:
        strays = random.random() < self.stray_share
        turn = random.uniform(-0.96, 0.96) if strays and random.random() < 0.6 else random.normal(0, self.angle)
        tight = Region.around(points, angle + turn)
        x, y, zoom = random.standard_normal(3) * (2 if strays else 1)
        if random.random() < self.raised_share:
            rise = random.uniform(0, 0.2)
            x, y, zoom = x * 1.5, y * 0.7 - rise / self.shift, zoom + 0.6 * rise / self.scale
        shift, scale = self.shift * tight.size, np.exp(zoom * self.scale)
        return Region(tight.x + x * shift, tight.y + y * shift, tight.width * scale, tight.height * scale, tight.angle)


ANY_BOX = Jitter(shift=0.04, scale=0.065, angle=0.14, stray_share=0.13, raised_share=0.22)
"""Wide enough to hold the conventions of common detectors."""
FROM_PROPOSAL = Jitter(shift=0.065, scale=0.11, angle=0.17, stray_share=0.22)
"""For the regions of a detector that has a screen behind it."""
FROM_FIT = Jitter(shift=0.018, scale=0.03, angle=0.045)
"""For a region taken from an earlier stage's fit."""


class View(NamedTuple):
    crop: np.ndarray
    points: np.ndarray
    visible: np.ndarray
    labelled: np.ndarray


@dataclass(frozen=True, eq=False)
class Views:
    """An endless source of training crops for one stage."""

    dataset: Dataset
    framing: Framing
    jitter: Jitter
    textures: Sequence[Pixels]
    bend_share: float = 0.5
    cover_share: float = 0.35
    lowest_resolution: float = damage.LOWEST_RESOLUTION

    def draw(self, count: int, random: Generator, harshness: float = 1.0) -> list[View]:
        """Of random objects, the rare shapes more often."""
        chosen = random.choice(len(self._weights), count, p=self._weights)
        return [self.of(self.dataset.samples[index], random, harshness) for index in chosen]

    def of(self, sample: Sample, random: Generator, harshness: float = 1.0) -> View:
        """`harshness` scales the chance of each kind of damage."""
        image, frame = sample.image, self._frame(sample.points, random)
        points = sample.points
        if random.random() < 0.03:
            image, offset = _cut_off(image, points, random)
            points = points - offset
            frame = Frame(frame.matrix - np.c_[np.zeros((2, 2)), offset], frame.width, frame.height)
        visible = np.minimum(points, image.shape[::-1] - points).min(axis=1) >= 0
        crop, points = cut(image, frame), frame.from_image(points)
        if random.random() < self.bend_share * harshness ** (2 - 2 * self.bend_share):
            crop, points = damage.bend(crop, points, random)
        if random.random() < self.cover_share * harshness**0.5:
            crop, mask = damage.cover(crop, self.textures, random)
            visible &= damage.uncovered(mask, points)
        crop = damage.relight(crop, random)
        if random.random() < harshness:
            crop = damage.degrade(crop, random, self.lowest_resolution)
        scheme = self.dataset.scheme
        if scheme.mirror_pairs and random.random() < 0.5:
            order = scheme.mirror_order
            return View(crop[:, ::-1], scheme.mirrored(points, frame.width), visible[order], sample.labelled[order])
        return View(crop, points, visible, sample.labelled)

    @cached_property
    def _weights(self) -> np.ndarray:
        return self.dataset.sampling_weights()

    def _frame(self, points: np.ndarray, random: Generator) -> Frame:
        stretch, shear = random.normal(0, 0.045, 2)
        distortion = np.array([[1 + stretch, shear], [shear, 1 - stretch]])
        distorted = points @ distortion
        region = self.jitter.region(distorted, roll(distorted, self.dataset.upright), random)
        frame = self.framing.frame(region)
        return Frame(np.linalg.solve(distortion, frame.matrix), frame.width, frame.height)


def _cut_off(image: np.ndarray, points: np.ndarray, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """The image with one of its edges moved into the object, and its new origin."""
    axis, depth = random.integers(2), random.uniform(0, 0.35)
    low, high = points[:, axis].min(), points[:, axis].max()
    start, stop = np.zeros(2, int), np.array(image.shape[::-1])
    if random.random() < 0.5:
        start[axis] = np.clip(low + depth * (high - low), 0, stop[axis] - 1)
    else:
        stop[axis] = np.clip(high - depth * (high - low), 1, stop[axis])
    return image[start[1] : stop[1], start[0] : stop[0]], start

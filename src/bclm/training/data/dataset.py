"""Labelled objects held for training, and their split into training and validation."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bclm.core.frames import Region, moved
from bclm.core.prior import ShapePrior
from bclm.core.scheme import Scheme
from bclm.core.shapes import similarity
from bclm.faces.eyelids import lower_eyelids
from bclm.faces.scheme import FACE, eye_aspect_ratios
from bclm.formats.record import Record
from bclm.images.crops import halve
from bclm.training.data.store import Pixels, Store, mirror_image

FOLDS = 4
_PLENTY = 600  # photos, from which a small share of them is enough for validation
_VALIDATION_SHARE = 0.08
_MAX_BLINKS = 500


@dataclass(frozen=True, eq=False)
class Sample:
    """One object: a grey image around it, its (I, 2) points there, and the name of the photo it came from.

    labelled: (I,). Where it is false, the point is only the prior's guess.
    neighbours: (M, I, 2), the other objects of the photo.
    """

    pixels: Pixels
    points: np.ndarray
    labelled: np.ndarray
    neighbours: np.ndarray
    photo: str
    record: Record

    @property
    def image(self) -> np.ndarray:
        return np.asarray(self.pixels)

    @property
    def labels(self) -> np.ndarray:
        """The points, with NaN where they were not labelled."""
        return np.where(self.labelled[:, None], self.points, np.nan)

    def shown_in(self, pixels: Pixels, scale: float | tuple[float, float], shift: np.ndarray | float) -> "Sample":
        """The same object in another image, in which each point p lies at `scale` p + `shift`."""
        points, neighbours = self.points * scale + shift, self.neighbours * scale + shift
        return replace(self, pixels=pixels, points=points, neighbours=neighbours)

    def mirrored(self, order: np.ndarray) -> "Sample":
        flipped = self.shown_in(mirror_image(self.pixels), (-1, 1), np.array([self.pixels.shape[1] - 1, 0]))
        return replace(flipped, points=flipped.points[order], labelled=self.labelled[order])

    def halved_to(self, size: float) -> "Sample":
        """With the object no larger than this."""
        sample = self
        while Region.around(sample.points).size > size and min(sample.pixels.shape) >= 2:
            sample = sample.shown_in(halve(sample.image), 0.5, -0.25)
        return sample


class Fold(NamedTuple):
    training: "Dataset"
    validation: "Dataset"


@dataclass(frozen=True, eq=False)
class Dataset:
    """`shapes` is their Procrustes prior, whose mean stands upright. No sample is a mirror image of that mean."""

    samples: Sequence[Sample]
    scheme: Scheme
    shapes: ShapePrior

    @property
    def upright(self) -> np.ndarray:
        return self.shapes.mean

    @cached_property
    def regions(self) -> list[Region]:
        return [Region.of_shape(sample.points, self.upright) for sample in self.samples]

    @property
    def usual_size(self) -> np.ndarray:
        """An upright object's width and height."""
        return np.median([region[2:4] for region in self.regions], axis=0)

    def folds(self) -> list[Fold]:
        """Splits that keep each photo on one side, and depend only on names.

        A few photos are too few to validate on a part of them, so each is then held out once.
        """
        photos = sorted({sample.photo for sample in self.samples}, key=lambda name: (zlib.crc32(name.encode()), name))
        parts = [photos[fold::FOLDS] for fold in range(FOLDS)]
        if len(photos) >= _PLENTY:
            parts = [photos[: round(_VALIDATION_SHARE * len(photos))]]
        return [
            Fold(
                replace(self, samples=[sample for sample in self.samples if sample.photo not in held_out]),
                replace(self, samples=[sample for sample in self.samples if sample.photo in held_out]),
            )
            for held_out in map(set, parts)
        ]

    def reduced(self, size: float) -> "Dataset":
        """With no object larger than this, which makes small crops quicker to cut."""
        store, samples = Store(), []
        for sample in self.samples:
            small = sample.halved_to(size)
            samples.append(sample if small is sample else replace(small, pixels=store.add(small.image)))
        return replace(self, samples=samples)

    def with_mirror_images(self) -> "Dataset":
        if not self.scheme.mirror_pairs:
            return self
        order = self.scheme.mirror_order
        return replace(self, samples=[*self.samples, *(sample.mirrored(order) for sample in self.samples)])

    def with_blinks(self, random: np.random.Generator) -> "Dataset":
        """For faces, add copies of one in eight with lowered eyelids."""
        if self.scheme != FACE:
            return self
        blinks, share = [], min(1 / 8, _MAX_BLINKS / len(self.samples))
        for sample in self.samples:
            if random.random() < share:
                image, points = lower_eyelids(sample.image, sample.points, random.uniform(0.6, 0.97))
                blinks.append(replace(sample, pixels=image, points=points))
        return replace(self, samples=[*self.samples, *blinks])

    def sampling_weights(self) -> np.ndarray:
        """Probabilities that favour rare shapes: turned heads, open mouths, shut eyes."""
        shapes = np.array([moved(sample.points, similarity(sample.points, self.upright)) for sample in self.samples])
        distances = np.linalg.norm(shapes - shapes.mean(axis=0), axis=(1, 2))
        weights = np.clip(distances / max(np.median(distances), 1e-9), 0.8, 2.6) ** 1.3
        if self.scheme == FACE:
            weights *= [1.5 if eye_aspect_ratios(shape).min() < 0.15 else 1.0 for shape in shapes]
        return weights / weights.sum()

"""Labelled objects held for training, and their split into training and validation."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from bclm.core.frames import Region, roll
from bclm.core.scheme import Scheme
from bclm.errors import InputError
from bclm.faces.eyelids import lower_eyelids
from bclm.faces.scheme import FACE, eye_aspect_ratios
from bclm.formats.record import Record
from bclm.images.crops import halve, to_grey
from bclm.images.reading import read_image
from bclm.progress import tracked

MIN_OBJECTS = 10
_CONTEXT = 1.4  # How far from its centre an object's image is kept, in object sizes.
_MAX_SIZE = 400  # No frame needs a larger object, in pixels.


@dataclass(frozen=True, eq=False)
class Sample:
    """One object: a grey image around it, its (I, 2) points there, and the name of the photo it came from."""

    image: np.ndarray
    points: np.ndarray
    photo: str


@dataclass(frozen=True, eq=False)
class Dataset:
    samples: Sequence[Sample]
    scheme: Scheme

    @cached_property
    def upright(self) -> np.ndarray:
        """The mean shape, centred and of unit norm."""
        mean = np.mean([_standardise(sample.points) for sample in self.samples], axis=0)
        if self.scheme.mirror_pairs:
            mean = mean + self.scheme.mirrored(mean, width=1)
        return _standardise(mean)

    def split(self, validation_share: float = 0.08) -> tuple["Dataset", "Dataset"]:
        """Training and validation sets. No photo is in both, and the split depends only on names."""
        photos = sorted({sample.photo for sample in self.samples}, key=lambda name: zlib.crc32(name.encode()))
        if len(photos) < MIN_OBJECTS:
            raise InputError(f"training needs at least {MIN_OBJECTS} labelled photos, but there are {len(photos)}")
        held_out = set(photos[: max(3, round(validation_share * len(photos)))])
        return (
            replace(self, samples=[sample for sample in self.samples if sample.photo not in held_out]),
            replace(self, samples=[sample for sample in self.samples if sample.photo in held_out]),
        )

    def with_mirror_images(self) -> "Dataset":
        if not self.scheme.mirror_pairs:
            return self
        mirrored = [
            Sample(s.image[:, ::-1], self.scheme.mirrored(s.points, s.image.shape[1]), s.photo) for s in self.samples
        ]
        return replace(self, samples=[*self.samples, *mirrored])

    def with_blinks(self, random: np.random.Generator) -> "Dataset":
        """For faces, add copies of one in eight with lowered eyelids."""
        if self.scheme != FACE:
            return self
        blinks = [
            Sample(*lower_eyelids(sample.image, sample.points, random.uniform(0.6, 0.97)), sample.photo)
            for sample in self.samples
            if random.random() < 1 / 8
        ]
        return replace(self, samples=[*self.samples, *blinks])

    def sampling_weights(self) -> np.ndarray:
        """Probabilities that favour rare shapes: turned heads, open mouths, shut eyes."""
        shapes = np.array([_standardise(sample.points, self.upright) for sample in self.samples])
        distances = np.linalg.norm(shapes - shapes.mean(axis=0), axis=(1, 2))
        weights = np.clip(distances / max(np.median(distances), 1e-9), 0.8, 2.6) ** 1.3
        if self.scheme == FACE:
            weights *= [1.5 if eye_aspect_ratios(shape).min() < 0.15 else 1.0 for shape in shapes]
        return weights / weights.sum()


def load_dataset(records: Sequence[Record]) -> Dataset:
    """Read the records' images. Sets of 68 points are taken to be faces only if their shape agrees."""
    if not records:
        raise InputError("there are no labelled objects to train on")
    counts = [len(record.points) for record in records]
    usual = max(set(counts), key=counts.count)
    for record in records:
        if len(record.points) != usual:
            raise InputError(f"{record.origin}: {len(record.points)} landmarks, but the others have {usual}")
        if np.isnan(record.points).any():
            raise InputError(f"{record.origin}: a landmark is missing; training needs all of them")
        if Region.around(record.points).size < 8:
            raise InputError(f"{record.origin}: the landmarks span less than 8 pixels; give them in pixels")
    samples = [_load_sample(record) for record in tracked(records, "Reading images")]
    spans = np.linalg.norm(records[0].points[:, None] - records[0].points, axis=-1)
    unit = divmod(int(spans.argmax()), usual)
    plain = Dataset(samples, Scheme(records[0].names or tuple(map(str, range(usual))), unit))
    if usual == len(FACE.names) and np.linalg.norm(plain.upright - Dataset(samples, FACE).upright) < 0.15:
        return Dataset(samples, FACE)
    return plain


def _load_sample(record: Record) -> Sample:
    image, region = to_grey(read_image(record.existing_image())), Region.around(record.points)
    if not (0 <= region.x < image.shape[1] and 0 <= region.y < image.shape[0]):
        raise InputError(f"{record.origin}: the landmarks lie outside the image")
    reach = _CONTEXT * region.size
    left, top = max(0, int(region.x - reach)), max(0, int(region.y - reach))
    image = image[top : int(region.y + reach) + 1, left : int(region.x + reach) + 1].copy()
    points = record.points - (left, top)
    while Region.around(points).size > _MAX_SIZE:
        image, points = halve(image), (points - 0.5) / 2
    return Sample(image, points, _photo_name(record.existing_image()))


def _photo_name(path: Path) -> str:
    """300-W stores each face of an AFW or HELEN photo as its own image: <photo's number>_<face's number>."""
    match = re.fullmatch(r"(\D*\d{5,})_\d{1,2}", path.stem)
    return match[1] if match else path.stem


def _standardise(points: np.ndarray, upright: np.ndarray | None = None) -> np.ndarray:
    centred = points - points.mean(axis=0)
    if upright is not None:
        angle = roll(centred, upright)
        centred = centred @ np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return centred / np.linalg.norm(centred)

"""From annotations to a data set: its images, its scheme, and which way up its objects stand."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from bclm.checking.finding import landmark
from bclm.core.frames import Region, roll
from bclm.core.scheme import Scheme
from bclm.core.shapes import fill_gaps, learn_with_gaps, mirror_images, procrustes, turn_by
from bclm.errors import InputError
from bclm.faces.scheme import FACE
from bclm.formats.record import Record
from bclm.images.crops import to_grey
from bclm.images.reading import read_image
from bclm.progress import tracked
from bclm.training.data.dataset import Dataset, Sample
from bclm.training.data.store import Store
from bclm.training.data.symmetry import Mirror, asymmetry, mirror_pairs, to_vertical_axis

MIN_PHOTOS = 5
MIN_LANDMARKS, MAX_LANDMARKS = 2, 1000
_CONTEXT = 1.4  # How far from its centre an object's image is kept, in object sizes.
_MAX_SIZE = 1600  # No stage needs a larger object, in pixels.
_MAX_NEIGHBOURS = 20


def load_dataset(records: Sequence[Record], mirror: Mirror = None) -> Dataset:
    """`records` have passed `bclm.check`. Those with fewer than two labels are passed over."""
    records = sorted((r for r in records if r.labelled.sum() >= MIN_LANDMARKS), key=lambda record: str(record.image))
    labels = _labels(records)
    mirrored = mirror_images(labels)
    flips = np.where(mirrored[:, None, None], (-1, 1), 1)
    shapes = fill_gaps(labels * flips)
    mean = procrustes(shapes).mean(axis=0)
    # 68 points are a face only if they are as symmetric as one.
    is_face = len(mean) == len(FACE.names) and asymmetry(mean, FACE.mirror_order) < 0.15 and mirror is None
    samples = _read_samples(records, shapes * flips, is_face)
    in_place = np.arange(len(mean))
    samples = [sample.mirrored(in_place) if flip else sample for sample, flip in zip(samples, mirrored, strict=True)]

    names = records[0].names or tuple(str(index + 1) for index in in_place)
    unit = divmod(int(np.linalg.norm(mean[:, None] - mean, axis=-1).argmax()), len(mean))
    scheme = FACE if is_face else Scheme(names, unit, mirror_pairs(mirror, names, mean, samples))
    labels = labels * flips
    if scheme.mirror_pairs:
        labels = np.r_[labels, (labels * (-1, 1))[:, scheme.mirror_order]]
    prior = learn_with_gaps(procrustes(labels))
    return Dataset(samples, scheme, prior.moved(turn_by(_to_upright(prior.mean, shapes, scheme))))


def _labels(records: Sequence[Record]) -> np.ndarray:
    if (photos := len({record.image for record in records})) < MIN_PHOTOS:
        raise InputError(f"training needs at least {MIN_PHOTOS} labelled photos, but there are {photos}")
    for record in records:
        if record.names and records[0].names and record.names != records[0].names:
            raise InputError(f"{record.origin}: its landmarks have other names than those of {records[0].origin}")
        if Region.around(record.points).size < 8 and record.labelled.mean() > 0.5:
            raise InputError(f"{record.origin}: the landmarks span less than 8 pixels; give them in pixels")
    labels = np.array([record.points for record in records])
    if labels.shape[1] > MAX_LANDMARKS:
        raise InputError(f"{records[0].origin}: {labels.shape[1]} landmarks, and the limit is {MAX_LANDMARKS}")
    for index, count in enumerate((~np.isnan(labels[..., 0])).sum(axis=0)):
        if count < 3:
            raise InputError(f"{landmark(records[0], index)} is labelled in {count} objects; it needs at least 3")
    return labels


def _read_samples(records: Sequence[Record], shapes: np.ndarray, is_face: bool) -> list[Sample]:
    store, samples = Store(), []
    photos = [list(group) for _, group in groupby(range(len(records)), lambda index: records[index].image)]
    for indices in tracked(photos, "Reading images"):
        path = records[indices[0]].existing_image()
        image, centres = to_grey(read_image(path)), shapes[indices].mean(axis=1)
        for index in indices:
            record, region = records[index], Region.around(shapes[index])
            nearest = np.linalg.norm(centres - shapes[index].mean(axis=0), axis=1).argsort()[1 : 1 + _MAX_NEIGHBOURS]
            neighbours = shapes[np.array(indices)[nearest]]
            sample = Sample(image, shapes[index], record.labelled, neighbours, _photo_name(path, is_face), record)
            reach, centre = _CONTEXT * region.size, np.clip(region[:2], 0, np.array(image.shape[::-1]) - 1)
            (left, top), (right, bottom) = (centre - reach).clip(0).astype(int), (centre + reach + 1).astype(int)
            sample = sample.shown_in(image[top:bottom, left:right], 1, -np.array([left, top])).halved_to(_MAX_SIZE)
            samples.append(replace(sample, pixels=store.add(sample.image)))
    return samples


def _photo_name(path: Path, is_face: bool) -> str:
    """300-W stores each face of an AFW or HELEN photo as its own image: <photo's number>_<face's number>."""
    if not is_face:
        return f"{path.parent.name}/{path.name}"
    match = re.fullmatch(r"(\D*\d{5,})_\d{1,2}", path.stem)
    return match[1] if match else path.stem


def _to_upright(mean: np.ndarray, shapes: np.ndarray, scheme: Scheme) -> float:
    """The turn that stands the mean as most objects stand; or, if they lie every way, along its length."""
    usual = np.mean([np.exp(1j * roll(shape, mean)) for shape in shapes])
    if scheme.mirror_pairs:
        turn = to_vertical_axis(mean, scheme.mirror_order)
        return turn + np.pi * (np.cos(turn - np.angle(usual)) < 0)
    return float(np.angle(usual) if abs(usual) > 0.5 else -np.angle(((mean @ (1, 1j)) ** 2).sum()) / 2)

"""The images to align, and the records that their fits become."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bclm.core.frames import overlap
from bclm.errors import InputError
from bclm.formats.annotations import SUFFIXES, read_annotations
from bclm.formats.record import HIDDEN, VISIBLE, Record
from bclm.images.finding import find_images
from bclm.model.fit import Fit
from bclm.model.model import Model


class Job(NamedTuple):
    """An image, and the specimens that an annotation file lists in it; none if it was named directly."""

    image: Path | None
    specimens: list[Record]


def find_jobs(inputs: Iterable[Path]) -> list[Job]:
    jobs: list[Job] = []
    seen: set[Path] = set()
    for source in inputs:
        if source.suffix.lower() in SUFFIXES and source.is_file():
            for record in read_annotations(source):
                if not (jobs and jobs[-1].specimens and record.image and jobs[-1].image == record.image):
                    jobs.append(Job(record.image, []))
                jobs[-1].specimens.append(record)
        else:
            images = [image for image in find_images([source]) if image not in seen]
            jobs += [Job(image, []) for image in images]
            seen.update(images)
    if not jobs:
        raise InputError("there are no images to align")
    return jobs


def fit_specimens(
    model: Model, image: np.ndarray, specimens: Sequence[Record], min_size: float | None
) -> list[Fit | None]:
    """For each specimen, the detection at its place. Failing that, a fit from its own box, if it has one."""
    unclaimed = model.align(image, min_size=min_size) if model.finds_objects else []
    fits: list[Fit | None] = []
    for specimen in specimens:
        place = specimen.bounds if specimen.labelled.sum() > 2 or specimen.box else None
        shares = [overlap(place, fit.box) if place else fit.confidence for fit in unclaimed]
        box = specimen.box if model.finds_objects else place
        if shares and max(shares) > 0:
            fits.append(unclaimed.pop(int(np.argmax(shares))))
        else:
            fits.append(model.align(image, [box])[0] if box and min(box[2:]) >= 2 else None)
    return fits


def as_record(fit: Fit | None, specimen: Record, model: Model) -> Record:
    """The specimen with the fit's points in place of its own, or with all points missing."""
    count = len(model.landmark_names)
    blank = replace(specimen, points=np.full((count, 2), np.nan), names=model.landmark_names, visibility=None)
    blank = replace(blank, box=None, curves=(), accepted=False, space="image")
    kept = {
        key: value for key, value in specimen.extra.items() if key not in ("z", "score", "covariances", "visibility")
    }
    if fit is None:
        return replace(blank, extra=kept)
    extra = {
        "score": round(fit.confidence, 4),
        "covariances": fit.covariances.round(6),
        "visibility": fit.visibility.round(3),
    }
    flags = np.where(fit.visibility >= 0.5, VISIBLE, HIDDEN)
    return replace(blank, points=fit.points.round(3), box=fit.box, visibility=flags, extra=kept | extra)

"""The images under review: what the opened files say of each, what a model proposes, and what a person did."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from bclm.checking.finding import Finding
from bclm.formats.annotations import SUFFIXES, NoLabels, read_annotations
from bclm.formats.record import HIDDEN, PREDICTION_EXTRAS, VISIBLE, Record
from bclm.images.finding import find_images
from bclm.review.shapes import Shape
from bclm.review.store import State


@dataclass(eq=False)
class Entry:
    """`name` is the image's path from the output's folder. `round` is the model that made `proposed`."""

    name: str
    image: Path | None
    records: list[Record] = field(default_factory=list)
    edited: State | None = None
    proposed: State | None = None
    round: int = -1
    doubt: float = -1.0
    findings: list[Finding] = field(default_factory=list)
    error: str = ""

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(os.fsencode(self.name)).hexdigest()[:16]

    @cached_property
    def is_labelled(self) -> bool:
        return any(record.accepted is not False and record.labelled.any() for record in self.records)

    @property
    def state(self) -> State:
        if known := self.edited or self.proposed:
            return known
        shapes = (Shape.of_record(record, n) for n, record in enumerate(self.records) if len(record.points))
        return State(tuple(shapes), self.is_labelled)

    @property
    def status(self) -> str:
        if self.edited:
            is_settled = all(shape.confidence is None for shape in self.edited.shapes)
            return "accepted" if self.edited.accepted and is_settled else "edited"
        if self.error or self.findings:
            return "unreadable" if self.error else "suspect"
        return "labelled" if self.is_labelled else "predicted" if self.proposed or self.records else "new"

    @property
    def rank(self) -> tuple[int, float]:
        """Its place in the list: what most needs a look comes first."""
        order = ("suspect", "edited", "predicted", "new", "labelled", "unreadable", "accepted")
        return order.index(self.status), -self.doubt

    def as_records(self, names: Sequence[str] | None) -> Iterator[Record]:
        """An untouched label is given back as it was read."""
        if not (self.edited or self.proposed):
            yield from self.records
            return
        shapes, accepted = self.state
        for index, shape in enumerate(shapes):
            points = shape.array
            if shape.source is not None and shape.source < len(self.records):
                record = self.records[shape.source]
            else:
                stem = Path(self.name).stem + (f"_{index}" if index else "")
                record = Record(self.image, np.empty((0, 2)), id=stem, scale=self._scale)
            same = record.points.shape == points.shape
            flags = (
                np.where(record.flags == HIDDEN, HIDDEN, VISIBLE) if same and record.visibility is not None else None
            )
            extra = {key: value for key, value in record.extra.items() if key not in PREDICTION_EXTRAS}
            yield replace(
                record,
                points=points,
                names=tuple(names) if names and len(names) == len(points) else None,
                visibility=flags,
                accepted=accepted and shape.confidence is None,
                extra=extra | ({} if shape.confidence is None else {"score": shape.confidence}),
            )

    @property
    def _scale(self) -> float | None:
        return self.records[0].scale if self.records else None


def read_entries(sources: Sequence[Path], output: Path) -> dict[str, Entry]:
    """By name, in the order given. For an image that both have, the output's records replace the inputs'."""
    folder, entries = os.path.abspath(output.parent), dict[str, Entry]()  # noqa: PTH100

    def entry(image: Path) -> Entry:
        name = _relative(image, folder)
        return entries.get(name) or entries.setdefault(name, Entry(name, image))

    def add(records: Iterable[Record]) -> None:
        cleared = set()
        for number, record in enumerate(records, 1):
            own = entry(record.image) if record.image else entries.setdefault(f"#{number}", Entry(f"#{number}", None))
            if own not in cleared:
                own.records.clear()
                cleared.add(own)
            own.records.append(record)

    for source in sources:
        if source.suffix.lower() in SUFFIXES and source.is_file():
            add(read_annotations(source))
        elif source.is_dir() and (labels := _folder_labels(source)):
            add(labels)
        if source.suffix.lower() not in SUFFIXES or source.is_dir():
            for image in find_images([source]):
                entry(image)
    if output.is_file() and output.stat().st_size:
        add(read_annotations(output))
    return entries


def _folder_labels(folder: Path) -> list[Record]:
    try:
        return read_annotations(folder)
    except NoLabels:
        return []


def _relative(image: Path, folder: str) -> str:
    whole = os.path.abspath(image)  # noqa: PTH100
    return Path(os.path.relpath(whole, folder) if Path(whole).anchor == Path(folder).anchor else whole).as_posix()

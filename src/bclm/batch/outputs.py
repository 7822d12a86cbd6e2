"""From outcomes to the job's output: a streamed table, or an annotation file."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bclm.batch.items import Item
from bclm.batch.work import Outcome, Work
from bclm.errors import InputError
from bclm.files import PathLike, refuse_unrelated
from bclm.formats import rows
from bclm.formats.annotations import format_of, read_annotations, write_annotations
from bclm.formats.fit_columns import HEAD, from_landmark_values
from bclm.formats.record import HIDDEN, PREDICTION_EXTRAS, VISIBLE, Record

Add = Callable[[Item, Outcome], None]
_SKIPPED = rows.Layout(("image", "status", "cause"), {})
# In these, a specimen is known by its place in the list, so an image without a fit still needs an entry.
_LISTS_OF_SPECIMENS = ("tps", "excel", "deeplabcut")
_OWN_EXTRAS = ("z", *PREDICTION_EXTRAS)


@dataclass(frozen=True)
class Output:
    """`format` is that of an annotation file, or None for a table. `scale` and `unit` replace the specimens' own."""

    path: PathLike | None
    format: str | None
    has_specimens: bool
    scale: float | None
    unit: str | None

    @classmethod
    def of(
        cls, path: PathLike | None, format: str | None, has_specimens: bool, scale: float | None, unit: str | None
    ) -> "Output":
        suffix = ".csv" if path is None or path == "-" else Path(path).suffix.lower()
        if suffix in rows.SUFFIXES and (format or suffix[1:]).lower() == suffix[1:]:
            return cls(path, None, has_specimens, scale, unit)
        if path is None or path == "-":
            raise InputError(f"name an output for the {format} format, with -o")
        return cls(path, format_of(path, format, others=rows.SUFFIXES[1:]), has_specimens, scale, unit)

    def beside(self, suffix: str) -> Path | None:
        return None if self.path in (None, "-") else Path(f"{os.path.abspath(self.path or '')}.{suffix}")  # noqa: PTH100

    def refuse_unrelated(self, items: Iterable[Item], overwrite: bool) -> None:
        """An earlier output may go only if it holds nothing but predictions, for images that are done again."""

        def is_redone(path: Path) -> bool:
            if self.format is None:
                ours = {"image", "object_id", "var_x_0"} <= set(rows.column_names(path))
                names: Iterable[str] = rows.column(path, "image")
            else:
                records = [record for record in read_annotations(path) if record.labelled.any()]
                ours, names = all(r.accepted is False for r in records), (str(r.image) for r in records)
            now, last = (os.path.abspath(item.name) for item in items), None  # noqa: PTH100
            return ours and all(name == last or (last := name) in now for name in map(os.path.abspath, names))

        if skipped := self.beside("skipped.csv"):
            refuse_unrelated(self.path or "", is_redone, overwrite)
            refuse_unrelated(skipped, lambda path: rows.column_names(path) == _SKIPPED.names, overwrite)

    @contextmanager
    def writer(self, work: Work) -> Iterator[Add]:
        """Images without an object, and why, go to NAME.skipped.csv, which exists only if there are any."""
        skipped, add_skipped = self.beside("skipped.csv"), None
        with ExitStack() as stack:
            add_found = stack.enter_context(self._annotations(work) if self.format else self._table(work))

            def add(item: Item, outcome: Outcome) -> None:
                nonlocal add_skipped
                add_found(item, outcome)
                if np.isnan(outcome.rows[:, 0]).all():
                    add_skipped = add_skipped or stack.enter_context(rows.row_writer(skipped, _SKIPPED, owned=True))
                    status = "error" if outcome.error else "no box" if item.boxes == () else "nothing found"
                    add_skipped((item.name, status, outcome.error.removeprefix(f"{item.name}: ")), np.empty(0))

            yield add
        if skipped and not add_skipped:
            skipped.unlink(missing_ok=True)

    @contextmanager
    def _table(self, work: Work) -> Iterator[Add]:
        described = self.has_specimens or self.scale is not None
        numbers = {"object_id": "%d", **work.columns, "accepted": "%d", **({"scale": "%.12g"} if described else {})}
        trailing = ("id", "unit") * described + ("crop",) * bool(work.crops)
        with rows.row_writer(self.path, rows.Layout(("image",), numbers, trailing), owned=True) as add_row:

            def add(item: Item, outcome: Outcome) -> None:
                for index, (row, crop) in enumerate(zip(outcome.rows, outcome.crops, strict=True)):
                    texts, tail = [item.name], [0.0]
                    if described:
                        specimen = self._specimen(item, index)
                        texts, tail = [*texts, specimen.id or "", specimen.unit or ""], [0, specimen.scale or np.nan]
                    add_row([*texts, crop] if work.crops else texts, np.concatenate([[index], row, tail]))

            yield add

    @contextmanager
    def _annotations(self, work: Work) -> Iterator[Add]:
        records: list[Record] = []
        blank, listed = np.full((1, len(work.columns)), np.nan), self.format in _LISTS_OF_SPECIMENS

        def add(item: Item, outcome: Outcome) -> None:
            for index, row in enumerate(outcome.rows if len(outcome.rows) or not listed else blank):
                specimen = self._specimen(item, index)
                if not item.specimens:
                    stem = Path(item.name).stem + (f"_{index}" if index else "")
                    specimen = replace(specimen, id=stem if listed else str(index))
                records.append(_predicted(replace(specimen, size=outcome.size or specimen.size), row, work))
            if not (len(outcome.rows) or listed or outcome.error):
                records.append(Record(Path(item.name), np.empty((0, 2)), size=outcome.size))

        yield add
        write_annotations(self.path or "", records, self.format)

    def _specimen(self, item: Item, index: int) -> Record:
        specimen = item.specimens[index] if item.specimens else Record(Path(item.name), np.empty((0, 2)))
        return specimen.scaled(self.scale, self.unit)


def _predicted(specimen: Record, row: np.ndarray, work: Work) -> Record:
    """The specimen with a row's points in place of its own."""
    names = work.model.landmark_names
    confidence, x, y, width, height = row[: len(HEAD)].astype(float).round(4).tolist()
    points, covariances, visibility = from_landmark_values(row[len(HEAD) :].astype(float), len(names))
    extra = {key: value for key, value in specimen.extra.items() if key not in _OWN_EXTRAS}
    record = replace(specimen, points=points.round(3), names=names, visibility=None, box=None, curves=(), extra=extra)
    record = replace(record, accepted=False, space="image")
    if np.isnan(confidence):
        return record
    extra = extra | {"score": confidence, "covariances": covariances.round(6), "visibility": visibility.round(3)}
    flags = np.where(visibility >= 0.5, VISIBLE, HIDDEN)
    return replace(record, box=(x, y, width, height), visibility=flags, extra=extra)

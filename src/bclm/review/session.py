"""A review: its images, its model, and the work that goes on behind the page."""

import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from bclm.batch.fitting import fit_specimens
from bclm.checking.check import check
from bclm.core.frames import Box
from bclm.errors import InputError
from bclm.formats.record import Record
from bclm.images.crops import to_grey
from bclm.images.reading import read_image
from bclm.model.file import load
from bclm.model.model import Model
from bclm.review.edits import edited
from bclm.review.entries import Entry, read_entries
from bclm.review.output import OutputFile
from bclm.review.shapes import Refitter, Shape
from bclm.review.store import State, Store
from bclm.review.trainer import Trainer

_QUIET = 0.7  # seconds after a drag in which background work waits
_CHECKED_AT_ONCE = 500  # records; more are checked in the background


class Session:
    def __init__(
        self,
        sources: Sequence[Path],
        output: OutputFile,
        model: Model | None,
        names: Sequence[str],
        minutes: float | None,
    ) -> None:
        self.output, entries = output, read_entries(sources, output.path)
        self.entries = {entry.key: entry for entry in entries.values()}
        self.store = Store(Path(f"{output.path}.review"))
        self.trainer = Trainer(Path(f"{output.path}.bclm"), minutes, self._adopt)
        self._model, self._round = load(self.trainer.path) if self.trainer.path.is_file() else model, 0
        self._lock, self._exporting, self._closed = threading.RLock(), threading.Lock(), threading.Event()
        self._touched, self._problem = 0.0, ""
        self.read = lru_cache(3)(self._read)
        self._refitter = lru_cache(3)(lambda entry, model: Refitter(model, to_grey(self.read(entry))))

        if output.digest() not in (None, self.store.fact("digest")) and not self.store.fact("writing"):
            self.store.yield_to_output([name for name, entry in entries.items() if entry.records])
        for name, state in self.store.states().items():
            if name not in entries:  # It was edited when other inputs were open, and stays in the output.
                entries[name] = Entry(name, output.path.parent / name)
                self.entries[entries[name].key] = entries[name]
            entries[name].edited = state
        self._unwritten, self.names = bool(self.store.edits()), self._names(names)
        if checked := len(self._labels()) <= _CHECKED_AT_ONCE:
            self._check()
        self._worker = threading.Thread(target=self._work, args=(checked,), daemon=True)
        self._worker.start()

    def close(self) -> None:
        self._closed.set()
        self.trainer.stop()
        self._worker.join()
        try:
            if self._unwritten or not self.output.path.exists():
                self.export()
        finally:
            self.store.close()

    def overview(self, limit: int) -> dict[str, Any]:
        entries = sorted(self.entries.values(), key=lambda entry: entry.rank)
        return {
            "images": [{"key": each.key, "name": each.name, "status": each.status} for each in entries[:limit]],
            "counts": Counter(entry.status for entry in entries),
            "output": self.output.path.name,
            "round": self._round if self._model else None,
            "training": self.trainer.progress,
            "message": self._problem or self.trainer.message,
        }

    def view(self, entry: Entry) -> dict[str, Any]:
        self._propose(entry)
        with self._lock:
            return {
                "key": entry.key,
                "name": entry.name,
                "status": entry.status,
                "error": entry.error,
                "names": self.names,
                "shapes": [shape.as_json() for shape in entry.state.shapes],
                "findings": [{"message": each.message, "landmarks": each.landmarks} for each in entry.findings],
                "undo": bool(entry.edited and self.store.peek(entry.name, -1)),
                "redo": bool(entry.edited and self.store.peek(entry.name, 1)),
            }

    def preview(self, entry: Entry, edit: Mapping[str, Any]) -> dict[str, Any]:
        """What an edit would give, while a point is still being dragged."""
        return {"shapes": [shape.as_json() for shape in self._edited(entry, edit).shapes]}

    def apply(self, entry: Entry, edit: Mapping[str, Any]) -> dict[str, Any]:
        """An edit that comes twice, because its answer was lost, counts once."""
        self._propose(entry)
        with self._lock:
            if self.store.last_edit(entry.name) == (name := str(edit["id"])):
                return self.view(entry)
            if offset := {"undo": -1, "redo": 1}.get(edit["kind"]):
                if entry.edited and (state := self.store.peek(entry.name, offset)):
                    self.store.move(entry.name, offset, name)
                    entry.edited = state
            else:
                state = self._edited(entry, edit)
                if not self.names and state.accepted and state.shapes:
                    self.store.set_fact("names", numbers := _numbered(len(state.shapes[0].points)))
                    self.names = numbers
                self.store.add(entry.name, entry.state, state, name)
                entry.edited = state
            self._unwritten = True
            return self.view(entry)

    def export(self) -> None:
        with self._exporting:
            with self._lock:
                self._unwritten, edits, digest = False, self.store.edits(), self.store.fact("digest")
                self.store.set_fact("writing", True)
            try:
                self.output.write(self._records(), digest)
            except BaseException:
                self._unwritten = True
                raise
            with self._lock:
                self.store.set_fact("digest", self.output.digest())
                self.store.set_fact("writing", False)
                self.store.note_export(edits)

    def train(self) -> None:
        known = int(self._model.card.get("objects", "0").replace(",", "")) if self._model else 0
        usable = [each for each in self._records() if each.accepted is not False and each.labelled.sum() > 1]
        self.trainer.start([record for record in usable if record.has_image], known)

    def _records(self) -> list[Record]:
        return [record for entry in self.entries.values() for record in entry.as_records(self.names)]

    def _labels(self) -> dict[Record, Entry]:
        labelled = (entry for entry in self.entries.values() if entry.is_labelled and not entry.edited)
        return {record: entry for entry in labelled for record in entry.records if record.accepted is not False}

    def _names(self, given: Sequence[str]) -> list[str] | None:
        records = [record for entry in self.entries.values() for record in entry.records if len(record.points)]
        usual = Counter(record.names or tuple(_numbered(len(record.points))) for record in records).most_common(1)
        sources = {
            "--names": given,
            "the labels": usual[0][0] if usual else (),
            "the model": self._model.landmark_names if self._model else (),
            "the review so far": self.store.fact("names") or (),
        }
        known = {source: list(names) for source, names in sources.items() if names}
        if len({len(names) for names in known.values()}) > 1:
            raise InputError(
                "the numbers of landmarks differ: " + ", ".join(f"{len(n)} in {s}" for s, n in known.items())
            )
        names = min(known.values(), key=lambda names: names[0].isdecimal(), default=None)
        self.store.set_fact("names", names)
        return names

    def _edited(self, entry: Entry, edit: Mapping[str, Any]) -> State:
        self._touched, model, count = time.monotonic(), self._model, self.names and len(self.names)

        def refit(shape: Shape) -> Shape:
            return self._refitter(entry, model)(shape) if model and len(shape.points) == count else shape

        def fit(box: Box) -> Shape:
            return Shape.of_fit(model.align(self.read(entry), [box])[0]) if model else Shape([None] * (count or 0))

        return edited(entry.state, edit, count or None, refit, fit)

    def _read(self, entry: Entry) -> np.ndarray:
        try:
            if entry.image is None:
                raise InputError("This specimen names no image.")
            return read_image(entry.image)
        except InputError as error:
            entry.error = str(error)
            raise

    def _wants_proposal(self, entry: Entry) -> bool:
        return bool(self._model) and not (
            entry.round == self._round or entry.edited or entry.is_labelled or entry.error
        )

    def _propose(self, entry: Entry, cached: bool = True) -> None:
        model, number = self._model, self._round
        if not model or not self._wants_proposal(entry):
            return
        with suppress(InputError):  # The entry then has its error.
            image = self.read(entry) if cached else self._read(entry)
            if any(len(record.points) for record in entry.records):
                fits = enumerate(fit_specimens(model, image, entry.records, None))
                shapes = [
                    Shape.of_fit(fit, n) if fit else Shape([None] * len(model.landmark_names), source=n)
                    for n, fit in fits
                ]
            else:
                shapes = [Shape.of_fit(fit) for fit in (model.align(image) if model.finds_objects else [])]
            # Proposing again gives the same ids, so the page's edits still apply after a restart.
            shapes = [replace(shape, id=f"proposal-{n}") for n, shape in enumerate(shapes)]
            with self._lock:
                entry.proposed, entry.round, self._unwritten = State(tuple(shapes), False), number, True
                entry.doubt = max((shape.doubt for shape in shapes), default=2.0)

    def _adopt(self, model: Model) -> None:
        with self._lock:
            self._model, self._round = model, self._round + 1

    def _check(self) -> None:
        if owners := {record: entry for record, entry in self._labels().items() if record.labelled.any()}:
            for rank, finding in enumerate(check(list(owners))):
                entry = owners[finding.record]
                entry.findings.append(finding)
                entry.doubt = max(entry.doubt, 1 / (1 + rank))

    def _work(self, checked: bool) -> None:
        if not checked:
            self._check()
        next_export = time.monotonic() + 2
        while not self._closed.wait(0.2):
            for entry in [*filter(self._wants_proposal, self.entries.values()), None]:
                while time.monotonic() - self._touched < _QUIET and not self._closed.wait(0.1):
                    pass
                if self._closed.is_set():
                    return
                if entry:
                    self._propose(entry, cached=False)
                if self._unwritten and (start := time.monotonic()) > next_export:
                    self._export_quietly()
                    next_export = time.monotonic() + max(2, 20 * (time.monotonic() - start))

    def _export_quietly(self) -> None:
        try:
            self.export()
            self._problem = ""
        except (InputError, OSError, sqlite3.Error) as error:
            self._problem = f"Edits are saved, but {self.output.path.name} cannot be written: {error}"


def _numbered(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]

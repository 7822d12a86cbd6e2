"""The annotation file that a review writes."""

import hashlib
import shutil
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from bclm.errors import InputError
from bclm.files import atomic_path
from bclm.formats.annotations import format_of, write_annotations
from bclm.formats.record import Record

_KEEP_PREDICTIONS_APART = ("coco", "csv", "excel", "tps")
_ONE_FILE = (*_KEEP_PREDICTIONS_APART, "cvat", "deeplabcut", "dlib")


class OutputFile:
    def __init__(self, path: Path, format: str | None) -> None:
        self.path, self._format = path, format_of(path, format)
        if self._format not in _ONE_FILE or path.is_dir():
            raise InputError(f"{path}: a review writes one file, as {', '.join(_ONE_FILE)}; convert it afterwards")

    def digest(self) -> str | None:
        return hashlib.sha256(self.path.read_bytes()).hexdigest() if self.path.is_file() else None

    def write(self, records: Sequence[Record], last_digest: str | None) -> None:
        """Content that the review did not write itself is first copied to NAME.backup-N."""
        if self.digest() not in (None, last_digest):
            names = (self.path.with_name(f"{self.path.stem}.backup-{n}{self.path.suffix}") for n in count(1))
            with atomic_path(next(name for name in names if not name.exists())) as scratch:
                shutil.copyfile(self.path, scratch)
        apart = self._format in _KEEP_PREDICTIONS_APART
        write_annotations(self.path, [each for each in records if apart or each.accepted is not False], self._format)

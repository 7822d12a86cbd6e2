"""The images of a job, one at a time and always in the same order."""

import hashlib
import os
import stat
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import quote

from bclm.batch import archives
from bclm.core.frames import Box
from bclm.errors import InputError
from bclm.formats.annotations import SUFFIXES as ANNOTATION_SUFFIXES
from bclm.formats.annotations import read_annotations
from bclm.formats.record import Record
from bclm.images.finding import find_files, is_pattern
from bclm.images.reading import SUFFIXES as IMAGE_SUFFIXES

Part = TypeVar("Part")
_WANTED = (*IMAGE_SUFFIXES, *archives.SUFFIXES)
_CHUNK_ITEMS, _CHUNK_BYTES = 24, 8_000_000
_LONGEST_PART = 200  # bytes of a file's name, which leaves room for what outputs add


class Item(NamedTuple):
    """name: as the rows give it; for an archive's member, ARCHIVE/MEMBER.
    relative: a safe path that no other item has, after which its crops are named.
    size, modified: of its file, which tell a resumed job whether it has changed.
    specimens: those that an annotation file lists in it. boxes: those of another detector.
    error: why it cannot be read, if that is known already.
    """

    name: str
    relative: str
    size: int = 0
    modified: int = 0
    member: archives.Member | None = None
    specimens: tuple[Record, ...] = ()
    boxes: tuple[Box, ...] | None = None
    error: str = ""


class Inputs:
    """Files, folders, patterns, archives, lists of paths and annotation files. It can be gone through again."""

    def __init__(self, sources: Sequence[Path], skipped: Sequence[Path] = ()) -> None:
        self._sources, self._skipped = sources, skipped
        self._listed = sys.stdin.read().splitlines() if Path("-") in sources else []
        self._lists = {source for source in sources if source == Path("-") or _is_list(source)}
        self._records = {
            source: read_annotations(source)
            for source in sources
            if source.suffix.lower() in ANNOTATION_SUFFIXES and source.is_file() and source not in self._lists
        }

    @property
    def has_specimens(self) -> bool:
        return bool(self._records)

    def __iter__(self) -> Iterator[Item]:
        seen: set[str] = set()
        for source in self._sources:
            if source in self._records:
                yield from self._specimens(self._records[source])
                continue
            for name in self._names(source):
                if len(self._sources) > 1 or source in self._lists:  # One folder cannot repeat itself.
                    if (key := os.path.abspath(name)) in seen:  # noqa: PTH100
                        continue
                    seen.add(key)
                item = self._file(name)
                yield from _members(item) if name.lower().endswith(archives.SUFFIXES) and not item.error else [item]

    def count(self, most: int = 1_000_000) -> int | None:
        """About how many images there are; None if finding out would take long."""
        total = sum(map(len, self._records.values()))
        for name in (name for source in self._sources if source not in self._records for name in self._names(source)):
            total += 1
            if total > most or name.lower().endswith(archives.SUFFIXES):
                return None
        return total

    def _names(self, source: Path) -> Iterator[str]:
        if source not in self._lists:
            yield from find_files(source, _WANTED, self._skipped)
            return
        for line in self._listed if source == Path("-") else _lines(source):
            if name := line.strip().strip('"'):
                beside = source.parent / name
                yield str(beside) if os.path.exists(beside) else name  # noqa: PTH110 (it never raises)

    def _specimens(self, records: Sequence[Record]) -> Iterator[Item]:
        for _, group in groupby(records, lambda record: record.image or id(record)):
            first, *_ = specimens = tuple(group)
            item = (
                self._file(str(first.image)) if first.image else Item("", "", error=f"{first.origin}: names no image")
            )
            yield item._replace(specimens=specimens)

    def _file(self, name: str) -> Item:
        relative = _safe(os.path.abspath(name).removeprefix(self._root).replace(os.sep, "/").lstrip("/"))  # noqa: PTH100
        try:
            status = os.stat(name)  # noqa: PTH116
        except (OSError, ValueError) as error:
            return Item(name, relative, error=f"{name}: {getattr(error, 'strerror', error)}")
        error_text = "" if stat.S_ISREG(status.st_mode) else f"{name}: not a file, or a folder that cannot be listed"
        return Item(name, relative, status.st_size, status.st_mtime_ns, error=error_text)

    @cached_property
    def _root(self) -> str:
        """The deepest folder that holds everything that was named."""
        root = None
        for source in self._sources:
            if source in self._records:
                folders: Iterable[Path] = {record.image.parent for record in self._records[source] if record.image}
            elif source in self._lists:
                folders = (Path(name).parent for name in self._names(source))
            else:
                folders = [next(f for f in (source, *source.parents) if not is_pattern(f) and not f.is_file())]
            for folder in map(os.path.abspath, folders):
                if root is None or Path(root).anchor == Path(folder).anchor:
                    root = os.path.commonpath([root or folder, folder])
        return (root or "").rstrip(os.sep) + os.sep


def chunks(items: Iterable[Item]) -> Iterator[list[Item]]:
    """A worker's turn: long enough to be worth sending, and short enough to lose."""
    return batches(items, _CHUNK_ITEMS, _CHUNK_BYTES, lambda item: item.size)


def batches(parts: Iterable[Part], most: int, most_bytes: int, size_of: Callable[[Part], int]) -> Iterator[list[Part]]:
    """Each ends when it has `most` parts, or more than `most_bytes`."""
    batch: list[Part] = []
    size = 0
    for part in parts:
        batch.append(part)
        size += size_of(part)
        if len(batch) == most or size > most_bytes:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _members(archive: Item) -> Iterator[Item]:
    repeats: Counter[str] = Counter()
    try:
        for member in archives.members(archive.name):
            repeats[inner := member.name.removeprefix("./")] += 1
            inner = f"#{repeats[inner]}/{inner}" if repeats[inner] > 1 else inner
            yield Item(
                f"{archive.name}/{inner}", f"{archive.relative}/{_safe(inner)}", member.size, archive.modified, member
            )
    except InputError as error:
        yield archive._replace(error=str(error))
    else:
        if not repeats:
            yield archive._replace(error=f"{archive.name}: holds no images")


def _safe(path: str) -> str:
    """A path that stays under any folder it is joined to, on any system. Different paths stay different."""
    parts = path.split("/")
    if len(path) > 4 * _LONGEST_PART:
        parts = [path]
    for index, part in enumerate(parts):
        if not part.strip(". ") or not part.isprintable() or any(letter in part for letter in '%/\\:*?"<>|'):
            part = quote(os.fsencode(part), safe="") if part.strip(". ") else f"%{part.encode().hex()}"
        if len(os.fsencode(part)) > _LONGEST_PART:
            part = f"{part[:40]}%{hashlib.sha256(os.fsencode(part)).hexdigest()[:16]}"
        parts[index] = part
    return "/".join(parts)


def _is_list(path: Path) -> bool:
    if path.suffix.lower() not in (".txt", ".lst", ".list") or not path.is_file():
        return False
    first = next((line.strip().strip('"') for line in _lines(path) if line.strip()), "")
    return path.suffix.lower() != ".txt" or first.lower().endswith(_WANTED)


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        yield from file

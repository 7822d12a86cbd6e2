"""From the image names in an annotation file to files on this machine, and back."""

import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bclm.errors import InputError
from bclm.formats.record import Record
from bclm.images.reading import SUFFIXES


class ImageFinder:
    """Resolves names that were written on another machine: with its folders, separators and letter case."""

    def __init__(self, folder: Path) -> None:
        above = Path(os.path.normpath(folder / ".."))
        self._roots = (folder, folder / "images", above / "images", above)
        self._listings: dict[Path, dict[str, Path]] = {}
        self._claims: dict[Path, str] = {}

    def fields(self, name: str | None) -> dict[str, Any]:
        """A record's `image` and `written_image`."""
        if not name:
            return {"image": None}
        return {"image": self.find(name) or self._roots[0] / name.replace("\\", "/"), "written_image": name}

    def find(self, name: str) -> Path | None:
        """The longest tail of the name that leads to a file, from the annotations' folder or one near it."""
        posix = name.strip().replace("\\", "/")
        if os.path.isabs(posix) and os.path.isfile(posix):  # noqa: PTH113, PTH117 (these never raise)
            return Path(posix)
        parts = [part for part in posix.split("/") if part not in ("", ".")]
        for start in range(len(parts)):
            for root in self._roots:
                found = self._follow(root, parts[start:])
                # Two names that differ only in their folders must not become one image.
                if found and self._claims.setdefault(found, _folded(posix)) == _folded(posix):
                    return found
                if found and not start:
                    return found
        return None

    def beside(self, folder: Path, stem: str) -> Path | None:
        """The image in `folder` with this name and any suffix."""
        return self._listing(folder).get(f"*{_folded(stem)}")

    def _follow(self, folder: Path, parts: list[str]) -> Path | None:
        for part in parts[:-1]:
            inner = Path(os.path.normpath(folder / part)) if part == ".." else self._entry(folder, part)
            if inner is None:
                return None
            folder = inner
        found = self._entry(folder, parts[-1])
        return found if found and found.is_file() else self.beside(folder, parts[-1])

    def _entry(self, folder: Path, name: str) -> Path | None:
        listing = self._listing(folder)
        return listing.get(name) or listing.get(f"/{_folded(name)}")

    def _listing(self, folder: Path) -> dict[str, Path]:
        """Each entry under its name, "/" and its folded name, and for an image "*" and its folded stem."""
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            for path in sorted(folder.glob("*"), reverse=True):
                listing[path.name] = listing[f"/{_folded(path.name)}"] = path
                if path.suffix.lower() in SUFFIXES:
                    listing[f"*{_folded(path.stem)}"] = path
        return self._listings[folder]


def image_name(record: Record, folder: Path) -> str:
    """What a file in `folder` should call the record's image; empty if it has none."""
    if record.image is None:
        return ""
    if not record.has_image:
        return record.written_image or record.image.as_posix()
    image, start = record.image.parent.resolve() / record.image.name, folder.resolve()
    return Path(os.path.relpath(image, start) if image.anchor == start.anchor else image).as_posix()


def by_image(records: Iterable[Record], folder: Path) -> dict[str, list[Record]]:
    """The records under their images' names. One without an image stands under its id."""
    groups: dict[str, list[Record]] = {}
    for number, record in enumerate(records, 1):
        groups.setdefault(image_name(record, folder) or record.id or str(number), []).append(record)
    return groups


def distinct_stems(names: Iterable[str]) -> list[str]:
    """A file stem for each image name, for formats that keep one file beside each image."""
    stems: dict[str, str] = {}
    names = list(names)
    for name in names:
        if (other := stems.setdefault(_folded(_stem(name)), name)) != name:
            raise InputError(f"the images {other} and {name} would share one annotation file; rename one")
    return [_stem(name) for name in names]


def _stem(name: str) -> str:
    last = Path(name.replace("\\", "/").rpartition("/")[2].replace(":", "_").strip(".") or "_")
    return last.stem if last.suffix.lower() in SUFFIXES else last.name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()

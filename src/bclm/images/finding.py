"""From what a user names (files, folders, patterns) to files, without holding them all."""

import glob
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from bclm.errors import InputError
from bclm.files import PathLike
from bclm.images.reading import SUFFIXES

DRAWING_SUFFIX = ".landmarks.jpg"
_IMAGES = tuple(SUFFIXES)


def find_images(inputs: Iterable[PathLike]) -> list[Path]:
    """Each image once, in the order given."""
    found = (Path(name) for source in inputs for name in find_files(Path(source), _IMAGES))
    return [path for path in dict.fromkeys(found) if not path.is_dir()]


def is_pattern(path: Path) -> bool:
    return glob.escape(str(path)) != str(path) and not os.path.lexists(path)


def find_files(source: Path, suffixes: tuple[str, ...], skipped: Collection[Path] = ()) -> Iterator[str]:
    """A file itself; or in the order of their names, those of a pattern, or of a folder to any depth.

    Hidden files, our drawings and the `skipped` folders are passed over. A folder that cannot be listed
    is given in place of its files, so that reading it says why.
    """
    barred = frozenset(_identity(str(folder)) for folder in skipped if folder.is_dir())
    if is_pattern(source):
        prefixes = tuple(os.path.join(os.path.abspath(folder), "") for folder in skipped)  # noqa: PTH100, PTH118
        matches = sorted(glob.glob(str(source), recursive=True))  # noqa: PTH207
        found = (n for n in matches if is_wanted(n, suffixes) and not os.path.abspath(n).startswith(prefixes))  # noqa: PTH100
    elif source.is_dir():
        found = (name for name in _walk(str(source), suffixes, barred))
    else:
        yield str(source)
        return
    if (first := next(found, None)) is None:
        raise InputError(f"{source}: holds no images")
    yield first
    yield from found


def is_wanted(name: str, suffixes: tuple[str, ...]) -> bool:
    lower = name.rpartition("/")[2].lower()
    return lower.endswith(suffixes) and not lower.endswith(DRAWING_SUFFIX) and not lower.startswith(".")


def _walk(folder: str, suffixes: tuple[str, ...], barred: frozenset[tuple[int, int]]) -> Iterator[str]:
    """Links are followed, but not back into a folder above."""
    try:
        if (identity := _identity(folder)) in barred:
            return
        with os.scandir(folder) as entries:
            names = sorted((entry.name, entry.is_dir()) for entry in entries if not entry.name.startswith("."))
    except OSError:
        yield folder
        return
    prefix = "" if folder == "." else folder.rstrip(os.sep) + os.sep
    for name, is_folder in names:
        if is_folder:
            yield from _walk(prefix + name, suffixes, barred | {identity})
        elif is_wanted(name, suffixes):
            yield prefix + name


def _identity(folder: str) -> tuple[int, int]:
    status = Path(folder).stat()
    return status.st_dev, status.st_ino

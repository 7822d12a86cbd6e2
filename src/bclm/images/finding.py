"""From what a user names (files, folders, patterns) to a list of image files."""

import glob
from collections.abc import Iterable
from pathlib import Path

from bclm.errors import InputError
from bclm.files import PathLike
from bclm.images.reading import SUFFIXES

DRAWING_SUFFIX = ".landmarks.jpg"


def find_images(inputs: Iterable[PathLike]) -> list[Path]:
    """Each image once, in the order given. Folders are searched to any depth, less hidden files and our drawings."""
    found: list[Path] = []
    for path in map(Path, inputs):
        if path.is_dir():
            found += _images_among((file for file in path.rglob("*") if not _is_hidden(file.relative_to(path))), path)
        elif not path.exists() and glob.escape(str(path)) != str(path):
            found += _images_among(map(Path, glob.glob(str(path), recursive=True)), path)  # noqa: PTH207
        else:
            found.append(path)
    return list(dict.fromkeys(found))


def _images_among(files: Iterable[Path], source: Path) -> list[Path]:
    images = [file for file in files if file.suffix.lower() in SUFFIXES and not file.name.endswith(DRAWING_SUFFIX)]
    if not images:
        raise InputError(f"{source}: holds no images")
    return sorted(images)


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)

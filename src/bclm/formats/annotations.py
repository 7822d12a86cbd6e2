"""Choosing the reader for an annotation file."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from bclm.errors import InputError
from bclm.files import PathLike
from bclm.formats.pts import images_by_stem, read_pts
from bclm.formats.record import Record


def read_annotations(path: PathLike) -> list[Record]:
    """The labelled objects of a `.pts` file, or of all such files in and below a folder, in order of name."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    candidates = sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
    files = [file for file in candidates if file.suffix.lower() == ".pts"]
    if not files:
        raise InputError(f"{path}: expected a .pts file, or a folder that holds some")
    images = cache(images_by_stem)
    return [read_pts(file, images(file.parent)) for file in files]


def as_records(annotations: PathLike | Sequence[Record]) -> Sequence[Record]:
    return read_annotations(annotations) if isinstance(annotations, str | os.PathLike) else annotations

"""Choosing the reader or the writer for an annotation file."""

import csv
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile

from bclm.errors import InputError
from bclm.files import PathLike
from bclm.formats import coco, cvat, dlib, labelme, pts, tps, yolo
from bclm.formats.record import Record
from bclm.formats.shared.markup import read_xml
from bclm.formats.shared.text import read_json, read_text
from bclm.formats.tables import deeplabcut, reading, wide

WRITERS: dict[str, Callable[[Path, Sequence[Record]], None]] = {
    "coco": coco.write,
    "csv": wide.write,
    "cvat": cvat.write,
    "deeplabcut": deeplabcut.write,
    "dlib": dlib.write,
    "excel": wide.write,
    "labelme": labelme.write,
    "pts": pts.write,
    "tps": tps.write,
    "yolo": yolo.write,
}
# The formats that each suffix can hold; the first is the default. No suffix means a folder.
_FORMATS = {
    ".csv": ("csv", "deeplabcut"),
    ".json": ("coco", "labelme"),
    ".pts": ("pts",),
    ".tps": ("tps",),
    ".tsv": ("csv",),
    ".xlsx": ("excel",),
    ".xml": ("dlib", "cvat"),
    ".yaml": ("yolo",),
    ".yml": ("yolo",),
}
_IN_FOLDERS = ("labelme", "pts", "yolo")
SUFFIXES = frozenset({*_FORMATS, ".txt", ".xlsm"})


class NoLabels(InputError):
    """A folder holds no labels of its own."""


def read_annotations(path: PathLike) -> list[Record]:
    """The labelled objects of a file in any of our formats, or of a folder of `.pts`, YOLO or LabelMe files."""
    path = Path(path)
    with naming_faults(path):
        return _read_folder(path) if path.is_dir() else _read_file(path)


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    """Turn whatever a malformed file provokes into an error that names it."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{path}: an entry lacks its {error}") from None
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        SyntaxError,
        csv.Error,
        BadZipFile,
        EOFError,
        NotImplementedError,
        zlib.error,
    ) as error:
        raise InputError(f"{path}: an entry is not of the form that this format needs ({error})") from None


def write_annotations(path: PathLike, records: Iterable[Record], format: str | None = None) -> None:
    """Write records in the format that the suffix names: `.json` is COCO and `.xml` is dlib's, unless `format` says."""
    WRITERS[format_of(path, format)](Path(path), list(records))


def format_of(path: PathLike, format: str | None = None, others: Sequence[str] = ()) -> str:
    """The format in which `path` would be written. `others` are more suffixes for the error to offer."""
    usual = _FORMATS.get(Path(path).suffix.lower(), ())
    if format is None and not usual:
        raise InputError(
            f"{path}: end the name in one of {', '.join([*_FORMATS, *others])}; or name a folder and a --format"
        )
    format = usual[0] if format is None else format.lower()
    if format not in WRITERS:
        raise InputError(f"there is no format {format!r}; choose one of {', '.join(WRITERS)}")
    if format not in (usual or _IN_FOLDERS):
        suffix = next(suffix for suffix, formats in _FORMATS.items() if format in formats)
        raise InputError(f"{path}: the name of a {format} file ends in {suffix}")
    return format


def as_records(annotations: PathLike | Sequence[Record]) -> Sequence[Record]:
    return read_annotations(annotations) if isinstance(annotations, str | os.PathLike) else annotations


def name_of(annotations: PathLike | Sequence[Record]) -> str:
    return str(annotations) if isinstance(annotations, str | os.PathLike) else "the list"


def _read_folder(folder: Path) -> list[Record]:
    records = pts.read(folder) or (yolo.read if yolo.settings_in(folder) else labelme.read)(folder)
    if not records:
        raise NoLabels(f"{folder}: holds no .pts, YOLO or LabelMe labels; for another format, name the file")
    return records


def _read_file(path: Path) -> list[Record]:
    match path.suffix.lower():
        case ".pts":
            return pts.read(path)
        case ".tps":
            return tps.read(path)
        case ".yaml" | ".yml":
            return yolo.read(path)
        case ".csv" | ".tsv" | ".xlsx" | ".xlsm":
            return reading.read(path)
        case ".json":
            content = read_json(path)
            return labelme.read(path) if isinstance(content, dict) and "shapes" in content else coco.read(path, content)
        case ".xml":
            root = read_xml(path)
            if root.tag not in ("dataset", "annotations"):
                raise InputError(f"{path}: its root is <{root.tag}>; dlib's is <dataset> and CVAT's <annotations>")
            return (dlib if root.tag == "dataset" else cvat).read(path, root)
        case ".txt":
            text = read_text(path)
            is_yolo = "y" not in text.lower() or yolo.settings_above(path)  # A table's header names y.
            return (tps if tps.STARTS_SPECIMEN.search(text) else yolo if is_yolo else reading).read(path)
    raise InputError(f"{path}: annotation files end in {', '.join(sorted(SUFFIXES))}")

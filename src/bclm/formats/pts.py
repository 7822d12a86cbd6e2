"""iBUG `.pts` files: one object each, counted from 1, beside an image of the same name."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from bclm.errors import InputError
from bclm.formats.record import Record
from bclm.images.reading import SUFFIXES

MAX_BYTES = 1_000_000
_COUNT = re.compile(r"n_points\W*(\d+)", re.IGNORECASE)
_STARTS_AS_NUMBER = re.compile(r"[-+.\d]|nan\b", re.IGNORECASE)


def images_by_stem(folder: Path) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in SUFFIXES:
            found.setdefault(path.stem.casefold(), []).append(path)
    return found


def read_pts(path: Path, images: Mapping[str, list[Path]]) -> Record:
    """`images` are those of the file's folder, from `images_by_stem`."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: larger than {MAX_BYTES // 10**6} MB, which no .pts file is")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8")
    lines = [line.strip(' \t",;') for line in text.splitlines()]
    braced = "{" in lines
    if braced and "}" not in lines:
        raise InputError(f"{path}: the closing }} is missing, so the file is cut off")
    # Without braces, the points start at the first number; what stands above is a header.
    first = next((n for n, line in enumerate(lines) if _STARTS_AS_NUMBER.match(line)), len(lines))
    rows = range(lines.index("{") + 1, lines.index("}")) if braced else range(first, len(lines))
    points = [_point(lines[n], f"{path}, line {n + 1}") for n in rows if lines[n] and lines[n][0] != "#"]
    if not points:
        raise InputError(f"{path}: holds no points")
    if (count := _COUNT.search(text)) and int(count[1]) != len(points):
        raise InputError(f"{path}: n_points is {count[1]}, but {len(points)} points follow")
    return Record(_image_of(path, images), np.array(points) - 1, id=path.stem, origin=str(path))


def _point(line: str, where: str) -> tuple[float, float]:
    fields = re.split(r'[\s;"]+', line)
    # With another separator, a comma inside a field is a decimal mark.
    fields = [field.strip(",").replace(",", ".") for field in fields] if len(fields) > 1 else line.split(",")
    try:
        x, y = (float(field) for field in fields if field)
    except ValueError:
        raise InputError(f"{where}: expected two numbers, x and y, but found {line[:60]!r}") from None
    if np.isinf([x, y]).any():
        raise InputError(f"{where}: a coordinate is infinite")
    return (np.nan, np.nan) if np.isnan(x + y) else (x, y)


def _image_of(path: Path, images: Mapping[str, list[Path]]) -> Path | None:
    # Further objects of photo.jpg are photo_1.pts, photo_2.pts…
    for stem in (path.stem, re.sub(r"_\d{1,2}$", "", path.stem)):
        if candidates := images.get(stem.casefold()):
            return next((image for image in candidates if image.stem == stem), candidates[0])
    return None

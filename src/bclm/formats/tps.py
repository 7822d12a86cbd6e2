"""TPS files, from tpsDig and its kin. Their y points up: it is the image's height less ours."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from bclm.errors import InputError
from bclm.formats.record import Record
from bclm.formats.shared.images import ImageFinder, image_name
from bclm.formats.shared.text import Numbers, decimal, fields_of, read_text, write_text

STARTS_SPECIMEN = re.compile(r"^\W*lm3?\s*=", re.IGNORECASE | re.MULTILINE)
_KEY = re.compile(r"([a-z]\w*)\s*=\s*(.*)", re.IGNORECASE)
_MISSING = -1.0
# TPS has no key for this. The checksum shows whether a person has since moved the points in another program.
_PREDICTED = re.compile(r" ?\[predicted(?:, confidence ([\d.]+))?, checksum (\w+)\]")
_FREE_KEYS = ("COMMENT", "VARIABLES")


@dataclass
class _Specimen:
    """`blocks` hold the landmarks and then each curve: the number of rows announced, and the rows."""

    origin: str
    blocks: list[tuple[int, list[list[float]]]] = field(default_factory=list)
    keys: dict[str, str] = field(default_factory=dict)


def read(path: Path) -> list[Record]:
    specimens: list[_Specimen] = []
    numbers, finder = Numbers(), ImageFinder(path.parent)
    for number, raw in enumerate(read_text(path).split("\n"), 1):
        line, where = raw.strip(' \t";,'), f"{path}, line {number}"
        if STARTS_SPECIMEN.match(line):
            specimens.append(_Specimen(f"{path}, specimen {len(specimens) + 1}"))
        if not line or line[0] == "#" or not specimens:  # What stands above the first specimen is a title.
            continue
        if match := _KEY.fullmatch(line):
            _add_key(specimens[-1], match[1].upper(), match[2], where)
        else:
            specimens[-1].blocks[-1][1].append([numbers(text, where) for text in fields_of(line)])
    if not specimens:
        raise InputError(f"{path}: has no LM= line, so it is not a TPS file")
    return [_record(specimen, finder) for specimen in specimens]


def _add_key(specimen: _Specimen, key: str, value: str, where: str) -> None:
    if key in ("LM", "LM3", "POINTS"):
        match = re.fullmatch(r"(\d+)[\s;,]*(.*)", value)
        if not match:
            raise InputError(f"{where}: {key}= must give a number of points, not {value[:40]!r}")
        specimen.blocks.append((int(match[1]), []))
        if match[2]:
            specimen.keys["ID"] = match[2]
    elif key in specimen.keys and key in ("IMAGE", "SCALE"):
        raise InputError(f"{where}: a second {key}= in one specimen; is an LM= line missing?")
    else:
        specimen.keys[key] = value


def _record(specimen: _Specimen, finder: ImageFinder) -> Record:
    keys = specimen.keys
    image, identifier, scale = keys.pop("IMAGE", None), keys.pop("ID", None), keys.pop("SCALE", "")
    origin = specimen.origin + (f" ({image or identifier})" if image or identifier else "")
    arrays = []
    for count, rows in specimen.blocks:
        if len(rows) != count:
            raise InputError(f"{origin}: announces {count} points, but {len(rows)} follow")
        if {len(row) for row in rows} not in (set(), {2}, {3}):
            raise InputError(f"{origin}: each point needs two numbers, or each three")
        arrays.append(np.array(rows) if rows else np.empty((0, 2)))
    points, *curves = arrays
    # Without an image these need not be pixels, and aligned coordinates are often negative.
    points[(points[:, :2] < 0).any(axis=1) if image else (points[:, :2] == _MISSING).all(axis=1)] = np.nan
    extra: dict[str, object] = {key: value for key, value in keys.items() if key != "CURVES"}
    accepted = None
    if mark := _PREDICTED.search(keys.get("COMMENT", "")):
        accepted, extra["COMMENT"] = mark[2] != _checksum(points), keys["COMMENT"].replace(mark[0], "")
        extra = {key: value for key, value in (extra | {"score": mark[1] and float(mark[1])}).items() if value}
    if points.shape[1] == 3:
        extra["z"] = np.concatenate([array[:, 2:] for array in arrays]).ravel().tolist()
    factor = Numbers()(scale, f"{origin}, SCALE")
    return Record(
        **finder.fields(image),
        points=points[:, :2],
        id=identifier,
        scale=None if np.isnan(factor) else factor,
        curves=tuple(curve[:, :2] for curve in curves),
        accepted=accepted,
        extra=extra,
        space="y-up" if image else "image",
        origin=origin,
    ).placed()


def _checksum(points: np.ndarray) -> str:
    """Of the points to the five decimals that tpsDig keeps."""
    return f"{zlib.crc32(np.rint(np.nan_to_num(points[:, :2], nan=_MISSING) * 1e5).astype('<i8').tobytes()):08x}"


def write(path: Path, records: Sequence[Record]) -> None:
    write_text(path, "".join(f"{line}\n" for record in records for line in _lines(record, path.parent)))


def _lines(record: Record, folder: Path) -> list[str]:
    record = record.in_space("y-up") if record.image else record
    if record.image:  # A negative coordinate would mean missing, so a point beyond the edge is put on it.
        record = replace(record, points=record.points.clip(0))
    if record.accepted is False:
        record = replace(record, points=record.points.round(5))
    table = np.concatenate([record.points, *record.curves])
    if len(record.extra.get("z", ())) == len(table) > 0:
        table = np.c_[table, record.extra["z"]]
    rows = (" ".join(map(decimal, row)) for row in np.nan_to_num(table, nan=_MISSING).tolist())
    lines = [f"LM{'3' * (table.shape[1] == 3)}={len(record.points)}", *(next(rows) for _ in record.points)]
    if record.curves:
        lines.append(f"{'OUTLINES' if 'OUTLINES' in record.extra else 'CURVES'}={len(record.curves)}")
    for curve in record.curves:
        lines += [f"POINTS={len(curve)}", *(next(rows) for _ in curve)]
    keys = {"IMAGE": image_name(record, folder), "ID": record.id, **{key: record.extra.get(key) for key in _FREE_KEYS}}
    if record.accepted is False:
        score = f", confidence {record.extra['score']:.2f}" if isinstance(record.extra.get("score"), float) else ""
        keys["COMMENT"] = f"{keys['COMMENT'] or ''} [predicted{score}, checksum {_checksum(record.points)}]".strip()
    keys["SCALE"] = None if record.scale is None else decimal(record.scale)
    return lines + [f"{key}={' '.join(str(value).splitlines())}" for key, value in keys.items() if value]

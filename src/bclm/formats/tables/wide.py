"""Tables with a row for each object and two columns for each landmark, OpenFace's among them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from bclm.errors import InputError
from bclm.formats.record import HIDDEN, Record
from bclm.formats.shared.images import image_name
from bclm.formats.shared.text import Numbers
from bclm.formats.tables.columns import BOX, SIZE, Describer, first_of, plain
from bclm.formats.tables.sheets import Cell, Row, inert_path, write_rows

# In order of trust: a table with x_0 may also hold gaze_0_x, which is no landmark.
_TITLES = [
    re.compile(pattern, re.IGNORECASE | re.DOTALL)
    for pattern in (
        r"(?P<axis>[xy])[\s._-]?(?P<name>\d+)",
        r"(?P<axis>[xy])[\s._-](?P<name>.+)",
        r"(?P<name>.*\d)[\s._-]?(?P<axis>[xy])",
        r"(?!box[\s._-].$)(?P<name>.+)[\s._-](?P<axis>[xy])",
    )
]
_OPENFACE = {"frame", "timestamp", "confidence", "success"}


def is_header(cells: Sequence[str]) -> bool:
    return _is_openface(cells) or any(len(axes) == 2 for axes in _landmark_columns(cells).values())


def read(path: Path, header: list[str], rows: Iterator[Row]) -> list[Record]:
    columns = _landmark_columns(header)
    for name, axes in columns.items():
        if len(axes) != 2:
            raise InputError(f"{path}: landmark {name} needs a column for x and one for y")
    numbered = all(name.isdecimal() for name in columns)
    names = sorted(columns, key=int) if numbered else list(columns)
    coordinates = [columns[name][axis] for name in names for axis in "xy"]
    places = {plain(title): index for index, title in enumerate(header)}
    flags = [places[key] for name in names if (key := plain(f"flag_{name}")) in places]
    describe, numbers, records = Describer(path, header, {*coordinates, *flags}), Numbers(), []
    success = first_of(header, ["success"]) if _is_openface(header) else None
    for number, cells in rows:
        where = f"{path}, row {number}"
        points = numbers.row([cells[index] for index in coordinates], where).reshape(-1, 2)
        if success is not None and not numbers(cells[success], where):
            points[:] = np.nan
        visibility = np.nan_to_num(numbers.row([cells[index] for index in flags], where)).astype(int)
        own, fields = None if numbered else tuple(names), describe(cells, where)
        records.append(Record(points=points, names=own, visibility=visibility if flags else None, **fields).placed())
    return records


def _is_openface(header: Sequence[str]) -> bool:
    return {plain(title) for title in header} >= _OPENFACE


def _landmark_columns(header: Sequence[str]) -> dict[str, dict[str, int]]:
    for pattern in _TITLES[:1] if _is_openface(header) else _TITLES:
        columns: dict[str, dict[str, int]] = {}
        for index, title in enumerate(header):
            if match := pattern.fullmatch(title):
                # The first wins: OpenFace's X_0, in millimetres, comes after its x_0.
                name = str(int(match["name"])) if match["name"].isdecimal() else match["name"]
                columns.setdefault(name, {}).setdefault(match["axis"].lower(), index)
        if any(len(axes) == 2 for axes in columns.values()):
            return columns
    return {}


def write(path: Path, records: Sequence[Record]) -> None:
    records = [record for record in records if len(record.points)]
    longest = max(records, key=lambda record: len(record.points), default=Record(None, np.empty((0, 2))))
    # Numbered and named columns do not mix, and objects of different kinds share only their numbers.
    named = {record.names for record in records} == {longest.names} and longest.names
    names = named if named and not any(name.isdecimal() for name in named) else range(len(longest.points))
    hides = any((record.flags == HIDDEN).any() for record in records)
    described = [_description(record, path.parent) for record in records]
    titles = list(dict.fromkeys(title for each in described for title in each))
    header = [*titles, *(f"{axis}_{name}" for name in names for axis in "xy"), *(f"flag_{n}" for n in names if hides)]

    def row(record: Record, description: dict[str, Cell]) -> list[Cell]:
        spare = [None] * (len(names) - len(record.points))
        flags = [*record.flags.tolist(), *spare] if hides else []
        return [*map(description.get, titles), *record.points.ravel().tolist(), *spare, *spare, *flags]

    write_rows(path, [header, *map(row, records, described)])


def _description(record: Record, folder: Path) -> dict[str, Cell]:
    cells: dict[str, Cell] = {
        "image": inert_path(image_name(record, folder)) or None,
        "id": record.id,
        "scale": record.scale,
        "unit": record.unit,
        "accepted": None if record.accepted is None else int(record.accepted),
        "space": None if record.space == "image" else record.space,
        **dict(zip(BOX, record.box or (), strict=False)),
        **dict(zip(SIZE, () if record.has_image else record.size or (), strict=False)),
    }
    for title, value in record.extra.items():
        # A column that looks like one of ours would be read back as one.
        if isinstance(value, str | int | float) and plain(title) not in cells and not _could_be_point(title):
            cells[title] = value
    return {title: value for title, value in cells.items() if value is not None}


def _could_be_point(title: str) -> bool:
    return any(pattern.fullmatch(title) for pattern in _TITLES[:2])

"""DeepLabCut's CollectedData tables, for one animal or several."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from bclm.errors import InputError
from bclm.formats.record import Record
from bclm.formats.shared.images import ImageFinder, by_image
from bclm.formats.shared.named import names_of
from bclm.formats.shared.text import Numbers
from bclm.formats.tables.sheets import Cell, Row, inert_path, write_rows


def is_header(cells: Sequence[str]) -> bool:
    return cells[0].lower() == "scorer" and len(cells) > 2


def read(path: Path, header: list[str], rows: Iterator[Row]) -> list[Record]:
    levels = {"individuals": [""] * len(header)}
    for _, cells in rows:
        levels[cells[0].lower()] = cells
        if cells[0].lower() == "coords":
            break
    if not {"bodyparts", "coords"} <= levels.keys():
        raise InputError(f"{path}: a DeepLabCut table needs rows named bodyparts and coords")
    axes = [axis.lower() for axis in levels["coords"]]
    animals: dict[str, dict[str, dict[str, int]]] = {}
    for index, axis in enumerate(axes):
        if axis in ("x", "y"):
            parts = animals.setdefault(levels["individuals"][index], {})
            parts.setdefault(levels["bodyparts"][index], {})[axis] = index
    finder, numbers, records = ImageFinder(path.parent), Numbers(), []
    for number, cells in rows:
        name = "/".join(filter(None, cells[: axes.index("x")]))  # in one column, or split over three
        for animal, parts in animals.items():
            origin = f"{path}, row {number} ({f'{name} {animal}'.strip()})"
            points = numbers.row([cells[part[axis]] for part in parts.values() for axis in "xy"], origin).reshape(-1, 2)
            fields = finder.fields(name)
            records.append(Record(points=points, names=tuple(parts), id=animal or None, origin=origin, **fields))
    return records


def write(path: Path, records: Sequence[Record]) -> None:
    groups = by_image((record.in_space("image") for record in records if len(record.points)), path.parent)
    most = max(map(len, groups.values()), default=1)
    ids = {record.id for record in records}
    # Ids name the animals only if the same few recur from image to image.
    by_id = None not in ids and len(ids) <= 2 * most and all(len({r.id for r in g}) == len(g) for g in groups.values())
    images = {
        name: {str(r.id) if by_id and most > 1 else f"animal{n}": r for n, r in enumerate(members, 1)}
        for name, members in groups.items()
    }
    columns = list(
        dict.fromkeys((a, part) for each in images.values() for a, r in each.items() for part in names_of(r))
    )
    rows: list[list[Cell]] = [
        ["scorer", *["bclm"] * (2 * len(columns))],
        ["individuals", *(animal for animal, _ in columns for _ in "xy")],
        ["bodyparts", *(part for _, part in columns for _ in "xy")],
        ["coords", *(axis for _ in columns for axis in "xy")],
    ]
    if most == 1:
        del rows[1]
    for name, animals in images.items():
        points = {(a, part): xy for a, r in animals.items() for part, xy in zip(names_of(r), r.points, strict=True)}
        rows.append([inert_path(name), *(value for key in columns for value in points.get(key, (np.nan, np.nan)))])
    write_rows(path, rows)

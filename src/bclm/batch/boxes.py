"""Boxes from another detector: a table, or a COCO file."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from bclm.batch.items import Item
from bclm.core.frames import Box
from bclm.errors import InputError
from bclm.formats.annotations import naming_faults, read_annotations
from bclm.formats.shared.text import Numbers, read_json
from bclm.formats.tables.columns import ROLES, first_of
from bclm.formats.tables.sheets import possible_headers

_LEFT, _TOP = ("box_x", "x", "left", "x1", "xmin", "x_min", "x_1"), ("box_y", "y", "top", "y1", "ymin", "y_min", "y_1")
_WIDTH, _HEIGHT = ("box_width", "width", "w"), ("box_height", "height", "h")
_RIGHT, _BOTTOM = ("right", "x2", "xmax", "x_max"), ("bottom", "y2", "ymax", "y_max")


class Boxes:
    """An image may be named as the rows name it, from the boxes' own folder, or from the folder of the inputs."""

    def __init__(self, path: Path) -> None:
        self._path, self._boxes = path, dict[str, list[Box]]()
        with naming_faults(path):
            for name, box in _read(path):
                self._boxes.setdefault(_key(name), []).append(box)
        self._unused = set(self._boxes)

    def given_to(self, items: Iterable[Item]) -> Iterator[Item]:
        folder = os.path.abspath(self._path.parent) + os.sep  # noqa: PTH100
        for item in items:
            whole = os.path.abspath(item.name)  # noqa: PTH100
            names = (item.name, whole, whole.removeprefix(folder), item.relative, item.member and item.member.name)
            key = next((key for name in names if name and (key := _key(name)) in self._boxes), "")
            self._unused.discard(key)
            yield item._replace(boxes=tuple(self._boxes.get(key, ())))

    def complaint(self) -> str | None:
        """After all items have gone by."""
        if not self._unused:
            return None
        return f"{self._path}: {len(self._unused)} of its images are not among the inputs, such as {min(self._unused)}"


def _key(name: str) -> str:
    return os.path.normpath(name.replace("\\", "/"))


def _read(path: Path) -> Iterator[tuple[str, Box]]:
    if path.suffix.lower() == ".json":
        content = read_json(path)
        names = {image["id"]: image["file_name"] for image in content["images"]}
        for annotation in content["annotations"]:
            x, y, width, height = map(float, annotation["bbox"])
            yield names[annotation["image_id"]], (x, y, width, height)
    elif path.suffix.lower() == ".xml":
        yield from ((str(record.image), record.box) for record in read_annotations(path) if record.box)
    else:
        yield from _from_table(path)


def _from_table(path: Path) -> Iterator[tuple[str, Box]]:
    for header, rows in possible_headers(path):
        # Beside corners, a width and a height are the image's.
        corners = None not in (first_of(header, _RIGHT), first_of(header, _BOTTOM))
        titles = (ROLES["image"], _LEFT, _TOP, *((_RIGHT, _BOTTOM) if corners else (_WIDTH, _HEIGHT)))
        columns = [column for each in titles if (column := first_of(header, each)) is not None]
        if len(columns) == len(titles):
            numbers = Numbers()
            for number, cells in rows:
                where = f"{path}, row {number}"
                if len(cells) <= max(columns) or any(cells[len(header) :]):
                    raise InputError(f"{where}: {len(cells)} cells, but the header has {len(header)}")
                if any(cells[column] for column in columns[1:]):
                    x, y, width, height = (numbers(cells[column], where) for column in columns[1:])
                    yield cells[columns[0]], (x, y, width - x * corners, height - y * corners)
            return
    raise InputError(f"{path}: title its columns image, x, y, width, height; or image, x1, y1, x2, y2")

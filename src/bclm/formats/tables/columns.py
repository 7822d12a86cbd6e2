"""What the columns of a plain table mean, and the fields of a record that a row gives."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bclm.errors import InputError
from bclm.formats.shared.images import ImageFinder
from bclm.formats.shared.text import Numbers
from bclm.images.reading import SUFFIXES

BOX = ("box_x", "box_y", "box_width", "box_height")
SIZE = ("image_width", "image_height")
ROLES = {
    "image": ("image", "image_name", "image_path", "img", "file", "filename", "file_name", "path", "photo"),
    "id": ("id", "object_id", "specimen", "specimen_id", "individual", "sample", "name", "frame", ""),
    **{name: (name,) for name in ("scale", "unit", "accepted", "space", *BOX, *SIZE)},
}


def plain(title: str) -> str:
    return re.sub(r"[\s._-]+", "_", title.lower())


def first_of(header: Sequence[str], titles: Sequence[str]) -> int | None:
    """The column under the earliest of these titles."""
    names = [plain(title) for title in header]
    return next((names.index(title) for title in titles if title in names), None)


class Describer:
    """Reads what a row says besides its points. `taken` are the columns that hold those."""

    def __init__(self, path: Path, header: Sequence[str], taken: set[int]) -> None:
        self._finder = ImageFinder(path.parent)
        free = ["\0" if index in taken else title for index, title in enumerate(header)]
        roles = {role: first_of(free, titles) for role, titles in ROLES.items()}
        self.roles = {role: index for role, index in roles.items() if index is not None}
        if not {"image", "id"} & self.roles.keys() and not {0} & {*taken, *self.roles.values()}:
            self.roles["id"] = 0
        known = {*taken, *self.roles.values()}
        self._others = {title: index for index, title in enumerate(header) if title and index not in known}

    def __call__(self, cells: Sequence[str], where: str) -> dict[str, Any]:
        values, numbers = {role: cells[index] for role, index in self.roles.items() if cells[index]}, Numbers()
        image, identifier = values.get("image"), values.get("id")
        if not image and identifier and identifier[identifier.rfind(".") :].lower() in SUFFIXES:
            image = identifier
        box, size = ([numbers(values.get(key, ""), where) for key in keys] for keys in (BOX, SIZE))
        scale, space = numbers(values.get("scale", ""), where), values.get("space", "image").lower()
        if space not in ("image", "y-up", "normalised"):
            raise InputError(f"{where}: space is image, y-up or normalised, not {space!r}")
        return self._finder.fields(image) | {
            "id": identifier,
            "box": None if np.isnan(sum(box)) else tuple(box),
            "size": None if np.isnan(sum(size)) else tuple(map(int, size)),
            "scale": None if np.isnan(scale) else scale,
            "unit": values.get("unit"),
            "accepted": values["accepted"].lower() in ("1", "true", "yes") if "accepted" in values else None,
            "space": space,
            "extra": {title: cells[index] for title, index in self._others.items() if cells[index]},
            "origin": where + (f" ({image or identifier})" if image or identifier else ""),
        }

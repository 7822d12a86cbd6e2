"""LabelMe's JSON: one file for each image."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bclm.core.frames import Region
from bclm.errors import InputError
from bclm.formats.record import Record
from bclm.formats.shared.images import ImageFinder, by_image, distinct_stems
from bclm.formats.shared.named import Point, finish, group, names_of
from bclm.formats.shared.text import read_json, to_json, write_new_files, write_text


def read(path: Path) -> list[Record]:
    """One file, or those of a folder."""
    drafts, finders, declared = [], {}, []
    for file in sorted(path.rglob("[!.]*.[jJ][sS][oO][nN]")) if path.is_dir() else [path]:
        content = read_json(file)
        if not isinstance(content, dict) or "shapes" not in content:
            continue
        if file.parent not in finders:
            finders[file.parent] = ImageFinder(file.parent)
        finder, size = finders[file.parent], (content.get("imageWidth"), content.get("imageHeight"))
        fields = finder.fields(content.get("imagePath"))
        fields.update(size=size if all(size) else None, origin=str(file))
        if not (fields["image"] and fields["image"].is_file()):
            fields["image"] = finder.beside(file.parent, file.stem) or fields["image"]
        points, boxes = [], []
        for shape in content["shapes"]:
            kind, key = str(shape.get("shape_type")).lower(), shape.get("group_id")
            corners, key = np.array(shape["points"], float).reshape(-1, 2), None if key is None else str(key)
            if kind == "point":
                points.append(Point(str(shape["label"]), corners[0, 0], corners[0, 1], group=key))
            elif kind == "rectangle":
                boxes.append((Region.around(corners).box, key))
        drafts += group(points, boxes, fields)
        declared += content.get("landmarkNames", [])
    return finish(drafts, declared)


def write(path: Path, records: Sequence[Record]) -> None:
    """One image goes to a `.json` file, and several to a folder."""
    single = path.suffix.lower() == ".json"
    groups = by_image((record.in_space("image") for record in records), path.parent if single else path)
    texts = [to_json(_content(name, members)) for name, members in groups.items()]
    if not single:
        write_new_files({path / f"{stem}.json": text for stem, text in zip(distinct_stems(groups), texts, strict=True)})
    elif len(texts) == 1:
        write_text(path, texts[0])
    else:
        raise InputError(f"{path}: a LabelMe file holds one image, but there are {len(texts)}; name a folder")


def _content(name: str, records: list[Record]) -> dict[str, Any]:
    shapes = []
    for key, record in enumerate(records):
        common = {"group_id": key, "flags": {}}
        if record.box:
            corners = np.cumsum(np.reshape(record.box, (2, 2)), axis=0)
            shapes.append({"label": "object", "points": corners, "shape_type": "rectangle", **common})
        for label, point, labelled in zip(names_of(record), record.points, record.labelled, strict=True):
            if labelled:
                shapes.append({"label": label, "points": [point], "shape_type": "point", **common})
    width, height = records[0].known_size() or (None, None)
    return {
        "version": "5.1.1",
        "flags": {},
        "shapes": shapes,
        "imagePath": name,
        "imageData": None,
        "imageHeight": height,
        "imageWidth": width,
        "landmarkNames": names_of(records[0]),  # Ours: it keeps the order, and the points that are missing.
    }

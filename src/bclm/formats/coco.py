"""COCO keypoints. What COCO has no place for goes into extra keys of each annotation."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bclm.errors import InputError
from bclm.formats.record import UNLABELLED, Record
from bclm.formats.shared.images import ImageFinder, image_name
from bclm.formats.shared.text import to_json, write_text

_DERIVED = ("id", "image_id", "category_id", "keypoints", "num_keypoints", "bbox", "area", "iscrowd")
# A prefix, since other tools already give keys such as "scale" their own meanings.
_OURS = {"id": "bclm_id", "scale": "bclm_scale", "unit": "bclm_unit", "accepted": "bclm_accepted"}
_CURVES = "bclm_curves"


def read(path: Path, content: Any) -> list[Record]:
    if not isinstance(content, dict) or not {"images", "annotations"} <= content.keys():
        raise InputError(f"{path}: neither COCO, which has images and annotations, nor LabelMe, which has shapes")
    finder = ImageFinder(path.parent)
    images = {image["id"]: (finder.fields(image.get("file_name")), image) for image in content["images"]}
    categories = {category["id"]: category for category in content.get("categories", [])}
    records = []
    for annotation in content["annotations"]:
        if not annotation.get("keypoints"):
            continue
        origin = f"{path}, annotation {annotation.get('id')}"
        if annotation["image_id"] not in images or len(annotation["keypoints"]) % 3:
            raise InputError(f"{origin}: needs a listed image, and keypoints as x, y, visibility")
        (fields, image), category = images[annotation["image_id"]], categories.get(annotation.get("category_id"), {})
        table = np.array(annotation["keypoints"], float).reshape(-1, 3)
        table[~(table[:, 2] > 0)] = np.nan, np.nan, UNLABELLED
        extra = {key: value for key, value in annotation.items() if key not in (*_DERIVED, *_OURS.values(), _CURVES)}
        if category.get("name", "object") != "object":
            extra["category"] = category["name"]
        if annotation.get("iscrowd"):
            extra["iscrowd"] = 1
        own: dict[str, Any] = {"id": str(annotation["id"]) if "id" in annotation else None}
        own |= {name: annotation[key] for name, key in _OURS.items() if key in annotation}
        box, size = tuple(map(float, annotation.get("bbox") or ())), (image.get("width"), image.get("height"))
        records.append(
            Record(
                **fields | own,
                points=table[:, :2],
                names=tuple(map(str, category.get("keypoints") or ())) or None,
                box=(box[0], box[1], box[2], box[3]) if any(box[2:]) else None,
                visibility=np.ceil(table[:, 2]).clip(0, 2).astype(int),
                curves=tuple(np.array(curve, float).reshape(-1, 2) for curve in annotation.get(_CURVES, ())),
                extra=extra,
                size=size if all(size) else None,
                origin=f"{origin} ({image.get('file_name')})",
            )
        )
    return records


def write(path: Path, records: Sequence[Record]) -> None:
    images: dict[str | int, dict[str, Any]] = {}
    categories: dict[tuple[Any, ...], dict[str, Any]] = {}
    annotations: list[dict[str, Any]] = []
    for index, record in enumerate(record.in_space("image") for record in records):
        key = (name := image_name(record, path.parent)) or index
        if key not in images:
            width, height = record.known_size() or (0, 0)
            images[key] = {"id": len(images) + 1, "file_name": name, "width": width, "height": height}
        if len(record.points):
            kind = record.extra.get("category", "object")
            category = {"id": len(categories) + 1, "name": kind, "keypoints": record.names or (), "skeleton": []}
            category = categories.setdefault((kind, record.names, len(record.points)), category)
            links = {"id": len(annotations) + 1, "image_id": images[key]["id"], "category_id": category["id"]}
            annotations.append(_annotation(record) | links)
    content = {"images": list(images.values()), "categories": list(categories.values()), "annotations": annotations}
    write_text(path, to_json(content))


def _annotation(record: Record) -> dict[str, Any]:
    box, flags = record.bounds or (0, 0, 0, 0), record.flags.tolist()
    rows = zip(np.nan_to_num(record.points).tolist(), flags, strict=True)
    return {
        "iscrowd": 0,
        **{key: value for key, value in record.extra.items() if key != "category"},
        "keypoints": [value for point, flag in rows for value in (*point, flag)],
        "num_keypoints": int(record.labelled.sum()),
        "bbox": box,
        "area": box[2] * box[3],
        **{key: getattr(record, name) for name, key in _OURS.items() if getattr(record, name) is not None},
        **({_CURVES: record.curves} if record.curves else {}),
    }

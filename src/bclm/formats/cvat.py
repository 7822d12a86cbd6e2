"""CVAT's XML for images: skeletons, or where a file has none, its points."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from bclm.core.frames import Box
from bclm.errors import InputError
from bclm.formats.record import HIDDEN, UNLABELLED, VISIBLE, Record
from bclm.formats.shared.images import ImageFinder, by_image
from bclm.formats.shared.markup import add, write_xml
from bclm.formats.shared.named import Draft, Point, finish, group, names_of
from bclm.formats.shared.text import decimal


def read(path: Path, root: Element) -> list[Record]:
    if root.find("track") is not None:
        raise InputError(f"{path}: holds video tracks; export it as 'CVAT for images'")
    finder, has_skeletons = ImageFinder(path.parent), root.find("image/skeleton") is not None
    drafts: dict[str, list[tuple[int, Draft]]] = {}  # by kind of skeleton, with their places in the file
    for place, image in enumerate(root.findall("image")):
        size = int(image.get("width") or 0), int(image.get("height") or 0)
        fields = finder.fields(image.get("name")) | {"size": size if all(size) else None}
        fields["origin"] = f"{path}, image {image.get('name')}"
        boxes = [(_box(box), _group(box)) for box in image.findall("box")]
        for kind, draft in _skeletons(image, boxes, fields) if has_skeletons else _loose(image, boxes, fields):
            drafts.setdefault(kind, []).append((place, draft))
    records: list[tuple[int, Record]] = []
    for kind, found in drafts.items():
        declared = [label.findtext("name", "") for label in root.iter("label") if label.findtext("parent") == kind]
        records += zip([place for place, _ in found], finish([draft for _, draft in found], declared), strict=True)
    return [record for _, record in sorted(records, key=lambda pair: pair[0])]


def _skeletons(image: Element, boxes: list[tuple[Box, str | None]], fields: dict[str, Any]) -> list[tuple[str, Draft]]:
    owned, drafts = {key: box for box, key in boxes if key}, []
    for skeleton in image.findall("skeleton"):
        points = [point for element in skeleton.findall("points") for point in _points(element)]
        attributes = {item.get("name", ""): item.text for item in skeleton.findall("attribute")}
        own = {"id": attributes.pop("id", None), "box": owned.get(_group(skeleton) or ""), "extra": attributes}
        drafts.append((skeleton.get("label", ""), Draft(points, fields | own)))
    return drafts


def _loose(image: Element, boxes: list[tuple[Box, str | None]], fields: dict[str, Any]) -> list[tuple[str, Draft]]:
    """An element of several points is an object; single points are grouped."""
    elements = [_points(element) for element in image.findall("points")]
    drafts = [Draft(points, fields) for points in elements if len(points) > 1]
    return [("", draft) for draft in drafts + group((p[0] for p in elements if len(p) == 1), boxes, fields)]


def _points(element: Element) -> list[Point]:
    flag = UNLABELLED if element.get("outside") == "1" else HIDDEN if element.get("occluded") == "1" else VISIBLE
    pairs = (pair.split(",") for pair in element.attrib["points"].split(";"))
    return [Point(element.get("label", ""), float(x), float(y), flag, _group(element)) for x, y in pairs]


def _box(element: Element) -> Box:
    left, top, right, bottom = (float(element.attrib[key]) for key in ("xtl", "ytl", "xbr", "ybr"))
    return left, top, right - left, bottom - top


def _group(element: Element) -> str | None:
    return None if element.get("group_id") in (None, "0") else element.get("group_id")


def write(path: Path, records: Sequence[Record]) -> None:
    root = Element("annotations")
    add(root, "version", "1.1")
    labels = add(add(add(root, "meta"), "task"), "labels")
    _declare(labels, "box", "rectangle")
    kinds: dict[tuple[str, ...], str] = {}
    groups = by_image((record.in_space("image") for record in records), path.parent)
    for number, (name, members) in enumerate(groups.items()):
        width, height = members[0].known_size() or (0, 0)
        image = add(root, "image", id=number, name=name, width=width, height=height)
        for group_id, record in enumerate((record for record in members if len(record.points)), 1):
            if (names := names_of(record)) not in kinds:
                kinds[names] = f"object{len(kinds) or ''}"
                _declare(labels, kinds[names], "skeleton")
                for point_name in names:
                    add(_declare(labels, point_name, "points"), "parent", kinds[names])
            _add_skeleton(image, record, kinds[names], group_id)
    write_xml(path, root)


def _declare(labels: Element, name: str, kind: str) -> Element:
    label = add(labels, "label")
    add(label, "name", name)
    add(label, "type", kind)
    return label


def _add_skeleton(image: Element, record: Record, kind: str, group_id: int) -> None:
    if record.box:
        x, y, width, height = record.box
        add(image, "box", label="box", occluded=0, xtl=x, ytl=y, xbr=x + width, ybr=y + height, group_id=group_id)
    skeleton = add(image, "skeleton", label=kind, z_order=0, group_id=group_id)
    for name, point, flag in zip(names_of(record), record.points, record.flags, strict=True):
        position = ",".join(map(decimal, point)) if flag else "0,0"
        add(skeleton, "points", label=name, outside=int(not flag), occluded=int(flag == HIDDEN), points=position)
    if record.id:
        add(skeleton, "attribute", record.id, name="id")

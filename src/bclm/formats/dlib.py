"""The XML of dlib's imglab, which ml-morph also uses."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from bclm.formats.record import Record
from bclm.formats.shared.images import ImageFinder, by_image
from bclm.formats.shared.markup import add, write_xml
from bclm.formats.shared.named import Draft, Point, finish
from bclm.formats.shared.text import Numbers

# dlib orders parts by sorting their names, so a name is written behind its number: 07:nose.
_NUMBERED_NAME = re.compile(r"(\d+):(.+)", re.DOTALL)


def read(path: Path, root: Element) -> list[Record]:
    drafts, places = [], {}
    numbers, finder = Numbers(), ImageFinder(path.parent)
    for image in root.iter("image"):
        name = image.get("file")
        for index, box in enumerate(image.iter("box"), 1):
            where, points = f"{path}, box {index} of {name}", []
            for part in box.iter("part"):
                label = part.attrib["name"]
                if match := _NUMBERED_NAME.fullmatch(label):
                    label, places[match[2]] = match[2], int(match[1])
                points.append(Point(label, numbers(part.attrib["x"], where), numbers(part.attrib["y"], where)))
            bounds = tuple(numbers(box.attrib[key], where) for key in ("left", "top", "width", "height"))
            extra = {"ignore": True} if box.get("ignore") == "1" else {}
            fields = {"box": bounds if bounds[2] > 0 else None, "id": box.findtext("label"), "extra": extra}
            drafts.append(Draft(points, finder.fields(name) | fields | {"origin": where}))
    return finish(drafts, sorted(places, key=places.__getitem__))


def write(path: Path, records: Sequence[Record]) -> None:
    """dlib reads only whole pixels."""
    root = Element("dataset")
    add(root, "name", path.stem)
    images = add(root, "images")
    for name, members in by_image((record.in_space("image") for record in records), path.parent).items():
        image = add(images, "image", file=name)
        for record in members:
            if len(record.points):
                _add_box(image, record)
    write_xml(path, root)


def _add_box(image: Element, record: Record) -> None:
    left, top, width, height = map(round, record.bounds or (0, 0, 0, 0))
    box = add(image, "box", top=top, left=left, width=width, height=height)
    if record.extra.get("ignore") or not record.labelled.any():
        box.set("ignore", "1")
    if record.id:
        add(box, "label", record.id)
    digits = len(str(len(record.points) - 1))
    named = record.names and not all(name.isdecimal() for name in record.names)
    for index in record.labelled.nonzero()[0]:
        x, y = record.points[index].round()
        add(
            box,
            "part",
            name=f"{index:0{digits}}" + (f":{record.names[index]}" if record.names and named else ""),
            x=x,
            y=y,
        )

"""Converting annotations, and finding what the target could not hold by reading it back."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bclm.errors import InputError
from bclm.files import PathLike, refuse_to_replace
from bclm.formats.annotations import format_of, read_annotations, write_annotations
from bclm.formats.record import Record

_MAX_KEYS_NAMED = 6


def convert(
    source: PathLike,
    target: PathLike,
    format: str | None = None,
    *,
    image_size: tuple[int, int] | None = None,
    y_up: bool = False,
) -> list[str]:
    """Write the annotations of `source` to `target`, and return what could not be kept.

    image_size: the (width, height) of images that are not there.
    y_up: the source's y points up although its format's does not, as in a table made from TPS.
    """
    format = format_of(target, format)
    records = read_annotations(source)
    if not Path(target).is_dir():
        refuse_to_replace(target, [source])
    if not records:
        raise InputError(f"{source}: holds no labelled objects")
    if y_up and Path(source).suffix.lower() != ".tps":
        records = [replace(record, space="y-up") for record in records]
    records = [replace(record, size=record.known_size() or image_size).placed() for record in records]
    write_annotations(target, records, format)
    return losses(records, read_annotations(target))


def losses(before: Sequence[Record], after: Sequence[Record]) -> list[str]:
    lost: dict[str, None] = {}
    keys: dict[str, None] = {}
    if len(before) != len(after):
        lost[f"the list of objects as it was: {len(before)} became {len(after)}"] = None
        before, after = ([record for record in side if record.labelled.any()] for side in (before, after))
    if len(before) == len(after):
        if [_key(record) for record in before] != [_key(record) for record in after]:
            before, after = sorted(before, key=_key), sorted(after, key=_key)
            if [_key(record) for record in before] == [_key(record) for record in after]:
                lost["the order of the objects"] = None
        for old, new in zip(before, after, strict=True):
            lost.update(dict.fromkeys(_differences(old, new)))
            keys.update(dict.fromkeys(key for key in old.extra if key not in new.extra))
    if keys:
        more = f" and {len(keys) - _MAX_KEYS_NAMED} more" if len(keys) > _MAX_KEYS_NAMED else ""
        lost[f"the fields {', '.join(list(keys)[:_MAX_KEYS_NAMED])}{more}"] = None
    return list(lost)


def _key(record: Record) -> str:
    return record.image.stem if record.image else record.id or ""


def _differences(old: Record, new: Record) -> Iterator[str]:
    new = replace(new, size=old.size).in_space(old.space) if old.size and new.space != old.space else new
    if old.points.shape != new.points.shape or (old.labelled != new.labelled).any():
        yield "which points are missing"
    else:
        if not np.allclose(old.points, new.points, equal_nan=True, rtol=0, atol=1e-6):
            yield "fractions of a pixel"
        if (old.flags != new.flags).any():
            yield "which points are hidden"
    if old.names and not all(name.isdecimal() for name in old.names) and old.names != new.names:
        yield "landmark names"
    if old.image and (not new.image or old.image.stem != new.image.stem or old.has_image != new.has_image):
        yield "links to the images"
    if old.box and not (new.box and np.allclose(old.box, new.box, atol=0.51)):
        yield "boxes"
    if len(old.curves) != len(new.curves):
        yield "curves"
    if old.scale is not None and not (new.scale is not None and np.isclose(old.scale, new.scale)):
        yield "scales"
    if old.accepted is False and new.accepted is not False:
        yield "which objects are only predicted"
    for name, words in (("id", "ids"), ("unit", "units")):
        if getattr(old, name) not in (None, getattr(new, name)):
            yield words

"""Tables with a row for each landmark: a specimen, optionally the landmark's name or number, x and y."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bclm.errors import InputError
from bclm.formats.record import Record
from bclm.formats.shared.named import Draft, Point, finish
from bclm.formats.shared.text import Numbers
from bclm.formats.tables.columns import Describer, first_of
from bclm.formats.tables.sheets import Row

_LANDMARK = ("landmark", "landmark_id", "coord_id", "lm", "point", "point_id", "keypoint", "bodypart", "part")


def is_header(cells: Sequence[str]) -> bool:
    return first_of(cells, ["x"]) is not None and first_of(cells, ["y"]) is not None


def read(path: Path, header: list[str], rows: Iterator[Row]) -> list[Record]:
    x, y, landmark = first_of(header, ["x"]) or 0, first_of(header, ["y"]) or 0, first_of(header, _LANDMARK)
    describe, numbers = Describer(path, header, {x, y, x if landmark is None else landmark}), Numbers()
    keys = [describe.roles[role] for role in ("image", "id") if role in describe.roles]
    drafts: dict[tuple[str, ...], Draft] = {}
    for number, cells in rows:
        where, key = f"{path}, row {number}", tuple(cells[index] for index in keys)
        if key not in drafts:
            drafts[key] = Draft([], describe(cells, where))
        name = "" if landmark is None else cells[landmark]
        drafts[key].points.append(Point(name, numbers(cells[x], where), numbers(cells[y], where)))
    if len(drafts) > 1 and all(len(draft.points) == 1 for draft in drafts.values()):
        raise InputError(f"{path}: each specimen has one point; title the columns specimen, landmark, x and y")
    return [replace(record, visibility=None).placed() for record in finish(list(drafts.values()))]

"""Finding a table's header, and with it the table's layout."""

import re
from collections.abc import Iterator
from pathlib import Path

from bclm.errors import InputError
from bclm.formats.record import Record
from bclm.formats.tables import deeplabcut, long, wide
from bclm.formats.tables.sheets import Row, possible_headers

# Rows that people add to a spreadsheet, and that are no specimens.
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_UNIT = re.compile(r"-?|[(\[]\D*[)\]]|units?|px|pixels?|[mcuµμ]m", re.IGNORECASE)


def read(path: Path) -> list[Record]:
    for header, rows in possible_headers(path):
        for layout in (deeplabcut, long, wide):
            if layout.is_header(header):
                return layout.read(path, header, _as_wide_as(header, rows, path, layout is deeplabcut))
    raise InputError(f"{path}: no row names the coordinates; title their columns x1, y1, x2, y2… or x and y")


def _as_wide_as(header: list[str], rows: Iterator[Row], path: Path, may_be_short: bool) -> Iterator[Row]:
    width = max(index for index, title in enumerate(header, 1) if title)
    # A workbook leaves out empty cells at a row's end; in a text file a short row has lost something.
    may_be_short = may_be_short or path.suffix.lower().startswith(".xls")
    for number, cells in rows:
        if cells == header or (cells[0].startswith("#") and not any(cells[width - 1 :])):
            continue
        if _TOTAL.fullmatch(next(filter(None, cells))) or all(map(_UNIT.fullmatch, cells)):
            continue
        if any(cells[len(header) :]) or (len(cells) < width and not may_be_short):
            raise InputError(f"{path}, row {number}: {len(cells)} cells, but the header has {width}")
        yield number, cells + [""] * (len(header) - len(cells))

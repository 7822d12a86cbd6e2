"""The cells of a CSV file or an Excel workbook."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from bclm.errors import InputError
from bclm.files import atomic_path
from bclm.formats.shared.text import MAX_BYTES, decimal, read_text, write_text

Cell = str | float | None
Row = tuple[int, list[str]]
"""Its number, from 1, and its cells."""
_MAX_TITLE_ROWS = 50
_FORMULA = re.compile(r"'*(?![-+]?[\d.]+(e[-+]?\d+)?$)[-+=@\t\r]", re.IGNORECASE)


def possible_headers(path: Path) -> Iterator[tuple[list[str], Iterator[Row]]]:
    """Each early row under each way of reading the file, with the rows below it."""
    for rows in _readings(path):
        for _, header in islice(rows, _MAX_TITLE_ROWS):
            yield header, rows


def _readings(path: Path) -> Iterator[Iterator[Row]]:
    """The ways to read a file as a table: each sheet of a workbook, or text under each separator."""
    if _is_workbook(path):
        yield from map(_tidy, _sheets(path))
        return
    text = read_text(path)
    for separator in ",;\t| ":
        yield _tidy(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))


def write_rows(path: Path, rows: Iterable[Sequence[Cell]]) -> None:
    if _is_workbook(path):
        _write_workbook(path, rows)
        return
    writer = csv.writer(
        text := io.StringIO(), delimiter="\t" if path.suffix.lower() == ".tsv" else ",", lineterminator="\n"
    )
    writer.writerows([_shown(cell) for cell in row] for row in rows)
    write_text(path, text.getvalue())


def inert(text: str) -> str:
    """Text that a spreadsheet would run as a formula, behind the apostrophe that stops it."""
    return f"'{text}" if _FORMULA.match(text) else text


def inert_path(name: str) -> str:
    """The same for a path, in a way that leaves it a path."""
    return f"./{name}" if _FORMULA.match(name) or name[:1].isspace() else name


def _shown(cell: Cell) -> str:
    return "" if cell is None or cell != cell else inert(cell) if isinstance(cell, str) else decimal(cell)


def _tidy(rows: Iterable[Sequence[str]]) -> Iterator[Row]:
    for number, row in enumerate(rows, 1):
        cells = [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell.strip() for cell in row]
        if any(cells):
            yield number, cells


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def _sheets(path: Path) -> Iterator[list[list[str]]]:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise InputError(f"{path}: unpacks to more than {MAX_BYTES // 10**6:,} MB; split it")
    with path.open("rb") as file:
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # Some programs state them wrongly.
            yield [["" if value is None else str(value) for value in row] for row in sheet.iter_rows(values_only=True)]


def _write_workbook(path: Path, rows: Iterable[Sequence[Cell]]) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet("landmarks")

    def stored(cell: Cell) -> object:
        if not isinstance(cell, str):
            return None if cell != cell else cell
        text = WriteOnlyCell(sheet, "".join(letter if letter.isprintable() else " " for letter in cell))
        text.data_type = "s"  # never a formula
        return text

    for row in rows:
        sheet.append([stored(cell) for cell in row])
    with atomic_path(path) as scratch:
        book.save(scratch)

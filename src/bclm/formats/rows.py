"""Tables that are written a row at a time: CSV, JSON Lines and Parquet."""

import csv
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from bclm.errors import InputError
from bclm.files import PathLike, atomic_path
from bclm.formats.tables.sheets import inert, inert_path

SUFFIXES = (".csv", ".jsonl", ".parquet")
_PATHS = ("image", "crop")
_BLOCK, _BLOCKS_A_GROUP = 1024, 8  # rows wait in double precision only until they fill a block
AddRow = Callable[[Sequence[str], np.ndarray], None]
"""Takes a row's texts and its numbers. NaN is written as an empty cell."""


class Layout(NamedTuple):
    """Columns of text, columns of numbers with their printf styles, and more columns of text."""

    leading: tuple[str, ...]
    numbers: Mapping[str, str]
    trailing: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [*self.leading, *self.numbers, *self.trailing]

    def table(self, texts: Sequence[Sequence[str]], numbers: np.ndarray) -> Any:
        """These rows as an Arrow table."""
        import pyarrow

        def array(kind: Any, present: np.ndarray, *contents: np.ndarray | bytes) -> Any:
            # `pyarrow.array` would import pandas, which takes 40 MB and a quarter of a second.
            buffers = map(pyarrow.py_buffer, (np.packbits(present, bitorder="little"), *contents))
            return pyarrow.Array.from_buffers(kind, len(present), list(buffers))

        columns = {}
        for n, name in enumerate((*self.leading, *self.trailing)):
            # Arrow holds only valid text, which a file's name need not be.
            cells = [row[n].encode(errors="backslashreplace") for row in texts]
            ends = np.cumsum([0, *map(len, cells)], dtype=np.int32)
            columns[name] = array(pyarrow.string(), np.diff(ends) > 0, ends, b"".join(cells))
        for (name, style), values in zip(self.numbers.items(), numbers.T, strict=True):
            kind = np.int64 if style == "%d" else np.float64 if name in ("timestamp", "scale") else np.float32
            columns[name] = array(pyarrow.from_numpy_dtype(kind), values == values, values.astype(kind))
        return pyarrow.Table.from_arrays([columns[name] for name in self.names], self.names)


def check_suffix(path: PathLike) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: end the name in one of {', '.join(SUFFIXES)}")


@contextmanager
def row_writer(path: PathLike | None, layout: Layout, *, spaced: bool = False, owned: bool = False) -> Iterator[AddRow]:
    """The file appears when the block ends well. "-" prints CSV, and None writes nothing."""
    if path is None:
        yield lambda *_: None
    elif path == "-":
        yield _csv(sys.stdout, layout, spaced)
    elif (suffix := Path(path).suffix.lower()) == ".parquet":
        with atomic_path(path, owned=owned) as scratch, _parquet(scratch, layout) as add:
            yield add
    else:
        with atomic_path(path, owned=owned) as scratch, scratch.open("w", -1, "utf-8", "surrogateescape", "") as file:
            yield _json_lines(file, layout) if suffix == ".jsonl" else _csv(file, layout, spaced)


def column_names(path: Path) -> list[str]:
    """Those of any file of these kinds; none if it is not one."""
    return [name.strip() for name in next(_cells(path, None), [])]


def column(path: Path, name: str) -> Iterator[str]:
    rows = _cells(path, name)
    next(rows, None)
    return (row[0] for row in rows)


def _cells(path: Path, name: str | None) -> Iterator[list[str]]:
    """The header, and then each row's cell under `name`."""
    if path.suffix.lower() == ".parquet":
        from pyarrow.parquet import ParquetFile

        with ParquetFile(path) as table:
            yield table.schema_arrow.names
            yield from ([cell] for batch in table.iter_batches(columns=[name]) for cell in batch[0].to_pylist())
        return
    with path.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
        if path.suffix.lower() == ".jsonl":
            yield list(json.loads(file.readline()))
            file.seek(0)
            yield from ([json.loads(line)[name]] for line in file)
        else:
            rows = csv.reader(file)
            yield (header := next(rows, []))
            place = header.index(name or "")
            yield from (row[place : place + 1] for row in rows if row)


def _csv(file: TextIO, layout: Layout, spaced: bool) -> AddRow:
    writer, styles, split = (
        csv.writer(file, lineterminator="\n"),
        ",".join(layout.numbers.values()),
        len(layout.leading),
    )
    guards = [inert_path if name in _PATHS else inert for name in (*layout.leading, *layout.trailing)]
    file.write((", " if spaced else ",").join(layout.names) + "\n")

    def add(texts: Sequence[str], numbers: np.ndarray) -> None:
        cells = (styles % tuple(numbers.tolist())).replace("nan", "")
        if not texts:
            file.write(cells + "\n")
            return
        safe = [guard(text) for guard, text in zip(guards, texts, strict=True)]
        writer.writerow([*safe[:split], *(cells.split(",") if styles else ()), *safe[split:]])

    return add


def _json_lines(file: TextIO, layout: Layout) -> AddRow:
    styles, split = ",".join(f'"{name}":{style}' for name, style in layout.numbers.items()), len(layout.leading)
    names = (*layout.leading, *layout.trailing)

    def add(texts: Sequence[str], numbers: np.ndarray) -> None:
        pairs = [f'"{name}":{json.dumps(text or None)}' for name, text in zip(names, texts, strict=True)]
        pairs.insert(split, (styles % tuple(numbers.tolist())).replace(":nan", ":null"))
        file.write("{" + ",".join(pairs) + "}\n")

    return add


@contextmanager
def _parquet(path: Path, layout: Layout) -> Iterator[AddRow]:
    from pyarrow import concat_tables
    from pyarrow.parquet import ParquetWriter

    held_texts: list[Sequence[str]] = []
    held = np.empty((_BLOCK, len(layout.numbers)))
    blocks: list[Any] = []
    schema = layout.table([], held[:0]).schema
    with path.open("wb") as file, ParquetWriter(file, schema, use_dictionary=False, write_statistics=False) as writer:

        def flush(is_last: bool) -> None:
            blocks.append(layout.table(held_texts, held[: len(held_texts)]))
            held_texts.clear()
            if is_last or len(blocks) == _BLOCKS_A_GROUP:
                writer.write_table(concat_tables(blocks))
                blocks.clear()

        def add(texts: Sequence[str], numbers: np.ndarray) -> None:
            held[len(held_texts)] = numbers
            held_texts.append(texts)
            if len(held_texts) == _BLOCK:
                flush(is_last=False)

        yield add
        if held_texts or blocks:
            flush(is_last=True)

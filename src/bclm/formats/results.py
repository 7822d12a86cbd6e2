"""Writing the fits of many images, in the format that the output's name asks for."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TextIO

from bclm.core.scheme import Scheme
from bclm.errors import InputError
from bclm.files import PathLike, atomic_path
from bclm.formats.coco import write_coco
from bclm.formats.result import Result
from bclm.formats.table import write_csv

_WRITERS: dict[str, Callable[[TextIO, Iterable[Result], Scheme], None]] = {
    ".csv": write_csv,
    ".json": write_coco,
}


def write_results(output: PathLike, results: Iterable[Result], scheme: Scheme) -> None:
    """Write to a `.csv` or `.json` file, which appears only when it is whole; "-" is CSV on standard output."""
    if output == "-":
        write_csv(sys.stdout, results, scheme)
        return
    writer = _WRITERS.get(Path(output).suffix.lower())
    if writer is None:
        raise InputError(f"{output}: results are written as {' or '.join(_WRITERS)}")
    with (
        atomic_path(output) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer(file, results, scheme)

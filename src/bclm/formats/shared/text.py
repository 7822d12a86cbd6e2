"""Text files and the numbers in them."""

import json
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bclm.errors import InputError
from bclm.files import atomic_path

MAX_BYTES = 1_000_000_000
_ABSENT = {"", "na", "n/a", "nan", "null", "none", "#n/a", "-", "?", "."}


def check_size(path: Path, limit: int = MAX_BYTES) -> None:
    if path.stat().st_size > limit:
        raise InputError(f"{path}: larger than {limit // 10**6:,} MB; split it")


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """Bytes that are not UTF-8 are carried through, so that names in old files are written back as they were."""
    check_size(path, limit)
    text = path.read_text(encoding="utf-8-sig", errors="surrogateescape")
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8")
    return text


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="surrogateescape", newline="")


def write_new_files(contents: Mapping[Path, str]) -> None:
    """Write many files whose names the user did not type, and so cannot have meant to replace."""
    for path, text in contents.items():
        if path.exists() and read_text(path) != text:
            raise InputError(f"{path}: exists with other content; name an empty folder")
    for path, text in contents.items():
        write_text(path, text)


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not JSON, or cut off ({error.msg})") from None


def to_json(value: Any) -> str:
    return json.dumps(value, default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item)) + "\n"


def fields_of(line: str) -> list[str]:
    """The fields of a line of numbers. Commas separate them only if nothing else does."""
    fields = [field.rstrip(",") for field in re.split(r'[\s;"]+', line)]
    fields = [field for field in fields if field]
    return fields[0].split(",") if len(fields) == 1 else fields


def decimal(value: float) -> str:
    """The shortest text for a number, to 12 digits: more than any label has, and fewer than rounding disturbs."""
    return f"{value + 0.0:.12g}"


class Numbers:
    """Reads one file's numbers, whose decimal mark is a point or a comma, but not both."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def __call__(self, text: str, where: str) -> float:
        """NaN for an empty cell, NA and the like."""
        try:
            value = float(text.replace(",", ".").replace("−", "-").replace("_", "?"))
        except ValueError:
            if text.strip().lower() in _ABSENT:
                return math.nan
            raise InputError(f"{where}: expected a number, but found {text[:40]!r}") from None
        if math.isinf(value):
            raise InputError(f"{where}: {text[:40]!r} is infinite")
        mark = "," if "," in text else "." if "." in text else None
        if mark and self._first.setdefault(mark, text) and len(self._first) == 2:
            both = " and ".join(map(repr, self._first.values()))
            raise InputError(f"{where}: the file has both {both}; use one decimal mark and no thousands separator")
        return value

    def row(self, texts: list[str], where: str) -> np.ndarray:
        joined = " ".join(texts)
        if "," not in self._first and "," not in joined and "_" not in joined and "inf" not in joined.lower():
            try:  # Most rows are plain, and NumPy reads those at once.
                values = np.array(texts, dtype=np.float64)
            except ValueError:
                pass
            else:
                if "." in joined and not self._first:
                    self._first["."] = next(text for text in texts if "." in text)
                return values
        return np.array([self(text, where) for text in texts])

"""Writing files so that a failure leaves the old content in place."""

import csv
import hashlib
import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bclm.errors import InputError

PathLike = str | os.PathLike[str]


def as_paths(inputs: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(source) for source in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]


def refuse_to_replace(output: PathLike, inputs: Iterable[PathLike]) -> None:
    if Path(output).exists() and any(Path(each).exists() and Path(output).samefile(each) for each in inputs):
        raise InputError(f"{output}: is one of the inputs; name another output")


def refuse_unrelated(output: PathLike, is_ours: Callable[[Path], bool], overwrite: bool) -> None:
    """An earlier result of the same kind may be replaced, since it can be made again. Nothing else may."""
    path = Path(output)
    if overwrite or not path.is_file() or not path.stat().st_size:
        return
    with suppress(ValueError, LookupError, TypeError, OSError, csv.Error):  # What cannot be read is not ours.
        if is_ours(path):
            return
    raise InputError(f"{path}: exists, and is not an earlier result of this job; name another output, or --overwrite")


@contextmanager
def atomic_path(path: PathLike, *, owned: bool = False) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which replaces `path` when the block ends well.

    If it is `owned`, no one else writes it, so the scratch has one name, and killed runs do not pile theirs up.
    """
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target}: is a folder; name a file to write")
    target.parent.mkdir(parents=True, exist_ok=True)
    token = hashlib.sha256(os.fsencode(target.name)).hexdigest()[:12] if owned else secrets.token_hex(6)
    scratch = target.with_name(f".{token}.partial{target.suffix}")
    try:
        scratch.touch()  # An unwritable folder fails now, not after the work.
        yield scratch
        scratch.replace(target)
    except OSError as error:
        if error.filename is None or str(error.filename) == str(scratch):
            error.filename = str(target)
        raise
    finally:
        scratch.unlink(missing_ok=True)

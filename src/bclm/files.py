"""Writing files so that a failure leaves the old content in place."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bclm.errors import InputError

PathLike = str | os.PathLike[str]


def refuse_to_replace(output: PathLike, inputs: Iterable[PathLike]) -> None:
    if Path(output).exists() and any(Path(each).exists() and Path(output).samefile(each) for each in inputs):
        raise InputError(f"{output}: is one of the inputs; name another output")


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which replaces `path` when the block ends well."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target}: is a folder; name a file to write")
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{secrets.token_hex(6)}.partial{target.suffix}")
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

"""Images inside zip and tar shards. Nothing is ever unpacked to disk."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from bclm.errors import InputError
from bclm.images.finding import is_wanted
from bclm.images.reading import SUFFIXES as IMAGE_SUFFIXES

SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
MAX_MEMBER_BYTES = 250_000_000
_MAX_HEADER_BYTES = 1_000_000
_IMAGES = tuple(IMAGE_SUFFIXES)
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
)
_TOO_LARGE = f"unpacks to more than {MAX_MEMBER_BYTES // 10**6} MB"


class Member(NamedTuple):
    """`place` is its index in a zip, its offset in a plain tar, or its bytes if the tar is compressed."""

    archive: str
    name: str
    size: int
    place: int | bytes

    def read(self, label: str) -> bytes:
        if self.size > MAX_MEMBER_BYTES:
            raise InputError(f"{label}: {_TOO_LARGE}")
        if isinstance(self.place, bytes):
            return self.place
        try:
            if self.archive.lower().endswith(".zip"):
                archive = _open_zip(self.archive, Path(self.archive).stat().st_mtime_ns)
                with archive.open(archive.infolist()[self.place]) as file:
                    return file.read(self.size)
            with Path(self.archive).open("rb") as file:
                file.seek(self.place)
                return file.read(self.size)
        except _DAMAGE as error:
            raise InputError(f"{label}: cannot be unpacked ({error})") from None


def members(path: str) -> Iterator[Member]:
    """The images, in the archive's own order. If it is damaged, those before the damage come before the error."""
    absolute = str(Path(path).absolute())
    try:
        yield from _of_zip(absolute) if path.lower().endswith(".zip") else _of_tar(absolute)
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or f"the archive is damaged, cut off or past a limit ({error})"
        raise InputError(f"{path}: {cause}") from None


def _of_zip(path: str) -> Iterator[Member]:
    with zipfile.ZipFile(path) as archive:
        for index, entry in enumerate(archive.infolist()):
            if is_wanted(entry.filename, _IMAGES):
                yield Member(path, entry.filename, entry.file_size, index)


class _StrictHeader(tarfile.TarInfo):
    """`tarfile` takes a cut-off or damaged header for the archive's end, and reads extended headers of any size."""

    @classmethod
    def frombuf(cls, block: bytes | bytearray, encoding: str, errors: str) -> "_StrictHeader":
        try:
            header = super().frombuf(block, encoding, errors)
        except tarfile.HeaderError as error:
            if block == bytes(tarfile.BLOCKSIZE):
                raise
            raise ValueError(error) from None
        if header.size > _MAX_HEADER_BYTES and not header.isreg():
            raise ValueError("a header is too long")
        return header


def _of_tar(path: str) -> Iterator[Member]:
    plain = path.lower().endswith(".tar")
    with tarfile.open(path, "r:" if plain else "r:*", tarinfo=_StrictHeader) as archive:
        while entry := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]
            if entry.size > MAX_MEMBER_BYTES and not plain:  # Even passing over it would take unpacking it.
                raise ValueError(f"{entry.name} {_TOO_LARGE}")
            if entry.isreg() and is_wanted(entry.name, _IMAGES):
                file = None if plain else archive.extractfile(entry)
                yield Member(path, entry.name, entry.size, file.read() if file else entry.offset_data)


@lru_cache(2)
def _open_zip(path: str, _modified: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)

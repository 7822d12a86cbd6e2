"""The outcomes of an unfinished job, in an SQLite file beside its output, from which it resumes."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from bclm.batch.items import Item
from bclm.batch.work import Outcome
from bclm.errors import InputError

FORMAT_VERSION = 1


class Journal:
    """Chunks are recorded in order, so what is there is always the job's beginning."""

    def __init__(self, database: sqlite3.Connection, width: int) -> None:
        self._database, self._width, self._position = database, width, 0

    @property
    def is_empty(self) -> bool:
        return not self._database.execute("SELECT 1 FROM chunks LIMIT 1").fetchone()

    def recall(self, chunk: Sequence[Item]) -> list[Outcome] | None:
        """The next chunk's outcomes, if it was done and its files have not changed since."""
        query = "SELECT notes, numbers FROM chunks WHERE position = ? AND inputs = ?"
        if not (found := self._database.execute(query, (self._position, _digest(chunk))).fetchone()):
            return None
        self._position += 1
        notes, numbers = json.loads(found[0]), np.frombuffer(found[1], "<f4").reshape(-1, self._width)
        parts = np.split(numbers, np.cumsum([len(crops) for crops, _, _ in notes]))
        return [
            Outcome(rows, crops, size and tuple(size), error)
            for rows, (crops, size, error) in zip(parts, notes, strict=False)
        ]

    def record(self, chunk: Sequence[Item], outcomes: Sequence[Outcome]) -> None:
        notes = json.dumps([outcome[1:] for outcome in outcomes])
        numbers = np.concatenate([outcome.rows for outcome in outcomes]).astype("<f4").tobytes()
        self._database.execute(
            "REPLACE INTO chunks VALUES (?, ?, ?, ?)", (self._position, _digest(chunk), notes, numbers)
        )
        self._position += 1

    def forget(self) -> None:
        self._database.execute("DELETE FROM chunks")


@contextmanager
def open_journal(path: Path, settings: str, width: int, restart: bool) -> Iterator[Journal]:
    """It locks out other runs, and is deleted when the block ends well or has recorded nothing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    spent = False
    try:
        with closing(sqlite3.connect(path, timeout=1, isolation_level=None)) as database:
            journal = _prepare(database, path, settings, width, restart)
            try:
                yield journal
                spent = True
            finally:
                spent = spent or journal.is_empty
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"{path}: another run is writing this output") from None
        if error.sqlite_errorcode in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            raise InputError(
                f"{path}: not the record of a job, or a damaged one; move it away to start again"
            ) from None
        raise InputError(f"{path}: {error}; when there is room to write, the same command resumes") from None
    finally:
        if spent:
            path.unlink(missing_ok=True)


def _prepare(database: sqlite3.Connection, path: Path, settings: str, width: int, restart: bool) -> Journal:
    database.execute("PRAGMA locking_mode = EXCLUSIVE")
    if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
        raise InputError(f"{path}: made by a newer bclm (job format {version}); upgrade bclm")
    if not version and database.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise InputError(f"{path}: is in the way of this job's record; name another output")
    database.executescript(
        f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; BEGIN;
        CREATE TABLE IF NOT EXISTS job (id INTEGER PRIMARY KEY, settings TEXT);
        CREATE TABLE IF NOT EXISTS chunks (position INTEGER PRIMARY KEY, inputs TEXT, notes TEXT, numbers BLOB);
        PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"""
    )
    journal = Journal(database, width)
    if database.execute("SELECT settings FROM job").fetchone() != (settings,):
        if not (journal.is_empty or restart):
            raise InputError(
                f"{path}: holds an unfinished run with another model or other options; "
                "run that command again, name another output, or --overwrite"
            )
        journal.forget()
        database.execute("REPLACE INTO job VALUES (0, ?)", (settings,))
    return journal


def _digest(chunk: Sequence[Item]) -> str:
    facts = [(i.name, i.relative, i.size, i.modified, i.boxes, [each.bounds for each in i.specimens]) for i in chunk]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()

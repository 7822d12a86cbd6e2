"""Every edit of a review, in an SQLite file beside its output."""

import json
import sqlite3
from pathlib import Path
from typing import Any, NamedTuple

from bclm.errors import InputError
from bclm.review.shapes import Shape

FORMAT_VERSION = 1
_TABLES = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS steps (image TEXT, step INTEGER, accepted INTEGER, shapes TEXT, PRIMARY KEY (image, step));
CREATE TABLE IF NOT EXISTS heads (image TEXT PRIMARY KEY, step INTEGER, edit TEXT, exported INTEGER);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class State(NamedTuple):
    """An image's objects. It is `accepted` if a person stands behind them."""

    shapes: tuple[Shape, ...]
    accepted: bool


class Store:
    """Each image has a list of states and a place in it, for undo. A method returns once its change is on disk.

    The caller keeps threads apart, and the file's lock keeps other reviews out.
    """

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)  # It holds the token.
        self._database = database = sqlite3.connect(path, timeout=0.5, check_same_thread=False)
        try:
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL;")
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
                raise InputError(f"{path}: made by a newer bclm (review format {version}); upgrade bclm")
            database.executescript(_TABLES)
        except sqlite3.Error as error:
            busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            raise InputError(
                f"{path}: " + ("another review has it open" if busy else f"{error}; move it away")
            ) from None

    def close(self) -> None:
        self._database.close()

    def fact(self, name: str) -> Any:
        row = self._database.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return row and json.loads(row[0])

    def set_fact(self, name: str, value: Any) -> None:
        with self._database:
            self._database.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))

    def states(self) -> dict[str, State]:
        rows = self._database.execute("SELECT image, accepted, shapes FROM heads JOIN steps USING (image, step)")
        return {json.loads(image): _state(accepted, shapes) for image, accepted, shapes in rows}

    def last_edit(self, image: str) -> str | None:
        row = self._database.execute("SELECT edit FROM heads WHERE image = ?", (json.dumps(image),)).fetchone()
        return row and row[0]

    def add(self, image: str, before: State, after: State, edit: str) -> None:
        key = json.dumps(image)  # A file's name need not be valid text.
        with self._database:
            step = self._step(key)
            self._database.execute("DELETE FROM steps WHERE image = ? AND step >= ?", (key, step))
            for number, state in ((step, before), (step + 1, after)):
                shapes = json.dumps([shape.as_json() for shape in state.shapes])
                self._database.execute("INSERT INTO steps VALUES (?, ?, ?, ?)", (key, number, state.accepted, shapes))
            self._database.execute("REPLACE INTO heads VALUES (?, ?, ?, 0)", (key, step + 1, edit))

    def peek(self, image: str, offset: int) -> State | None:
        """The state that an undo (-1) or a redo (1) leads to."""
        key, query = json.dumps(image), "SELECT accepted, shapes FROM steps WHERE image = ? AND step = ?"
        row = self._database.execute(query, (key, self._step(key) + offset)).fetchone()
        return row and _state(*row)

    def move(self, image: str, offset: int, edit: str) -> None:
        with self._database:
            query = "UPDATE heads SET step = step + ?, edit = ?, exported = 0 WHERE image = ?"
            self._database.execute(query, (offset, edit, json.dumps(image)))

    def edits(self) -> list[tuple[str, str]]:
        return self._database.execute("SELECT image, edit FROM heads WHERE NOT exported").fetchall()

    def note_export(self, edits: list[tuple[str, str]]) -> None:
        with self._database:
            self._database.executemany("UPDATE heads SET exported = 1 WHERE image = ? AND edit = ?", edits)

    def yield_to_output(self, images: list[str]) -> None:
        """The output was changed elsewhere, so for these images it is newer than the edits that it was written from."""
        with self._database:
            self._database.executemany(
                "DELETE FROM heads WHERE image = ? AND exported", [(json.dumps(i),) for i in images]
            )

    def _step(self, key: str) -> int:
        return (self._database.execute("SELECT step FROM heads WHERE image = ?", (key,)).fetchone() or [0])[0]


def _state(accepted: int, shapes: str) -> State:
    return State(tuple(Shape(**shape) for shape in json.loads(shapes)), bool(accepted))

"""The state of `pagecast run`: one SQLite file, written one transaction a batch."""

import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pagecast.engine.pipeline import Pipeline
from pagecast.engine.stages import STAGES
from pagecast.errors import PagecastError
from pagecast.settings import Settings
from pagecast.state.journal import Change, Durable

FILE_NAME = "state.sqlite"
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
CREATE TABLE IF NOT EXISTS units (stage TEXT NOT NULL, entry INTEGER NOT NULL, data BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS units_by_stage ON units (stage);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, data BLOB NOT NULL);
"""


class SqliteStore:
    """In `units`, a stage's first rows are its snapshot, in pieces, and the rest its journal.

    Methods block, and may be called from any thread.
    """

    def __init__(self, folder: Path | None, *, write: bool = True) -> None:
        """With no folder, nothing is kept. Only one process at a time may write to a folder."""
        self._folder, self._mutex = folder, threading.Lock()
        self._owner: sqlite3.Connection | None = None
        if folder is not None and write:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._owner = _lock(folder)
            (folder / FILE_NAME).touch(mode=0o600)
        elif folder is not None and not (folder / FILE_NAME).exists():
            raise PagecastError(f"{folder} holds no pagecast state")
        path = folder / FILE_NAME if folder else ":memory:"
        self._db = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
        with self._errors():
            self._db.executescript(_SCHEMA)

    def load(self) -> dict[str, Change]:
        """Each stage's snapshot and journal, as of one moment."""
        units: dict[str, tuple[list[bytes], list[bytes]]] = defaultdict(lambda: ([], []))
        with self._transaction() as db:
            for stage, entry, data in db.execute("SELECT * FROM units ORDER BY rowid"):
                units[stage][entry].append(data)
        return {
            stage: Change(b"".join(pieces), entries) for stage, (pieces, entries) in units.items()
        }

    def recall(self, name: str) -> bytes | None:
        with self._transaction() as db:
            row = db.execute("SELECT data FROM notes WHERE name = ?", (name,)).fetchone()
        return bytes(row[0]) if row else None

    def notes(self) -> dict[str, bytes]:
        with self._transaction() as db:
            return dict(db.execute("SELECT name, data FROM notes"))

    def commit(self, changes: Mapping[str, Change], notes: Mapping[str, bytes]) -> None:
        """Write all of it or none."""
        with self._transaction() as db:
            for stage, change in changes.items():
                if change.snapshot is not None:
                    db.execute("DELETE FROM units WHERE stage = ?", (stage,))
                rows = [(stage, 0, piece) for piece in change.pieces()]
                rows += [(stage, 1, memoryview(entry)) for entry in change.entries]
                db.executemany("INSERT INTO units VALUES (?, ?, ?)", rows)
            db.executemany("REPLACE INTO notes VALUES (?, ?)", notes.items())

    def close(self) -> None:
        with self._mutex:
            self._db.close()
        if self._owner is not None:
            self._owner.close()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._mutex, self._errors(), self._db:
            self._db.execute("BEGIN")
            yield self._db

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise PagecastError(f"cannot use the state in {self._folder}: {error}") from error


def load_units(store: SqliteStore, settings: Settings) -> list[Durable[Any]]:
    """The router, tracker and forecaster as they were saved, or new ones."""
    saved = store.load()
    if saved:
        return [Durable.load(stage, saved[stage.name], settings) for stage in STAGES]
    fresh = vars(Pipeline()).values()
    return [Durable(stage, unit, settings) for stage, unit in zip(STAGES, fresh, strict=True)]


def _lock(folder: Path) -> sqlite3.Connection:
    """An exclusive lock that ends with the process, however it ends."""
    try:
        lock = sqlite3.connect(folder / "lock", timeout=0, check_same_thread=False)
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        cause = "another pagecast is using it" if busy else error
        raise PagecastError(f"cannot lock {folder}: {cause}; choose another --state") from error
    return lock

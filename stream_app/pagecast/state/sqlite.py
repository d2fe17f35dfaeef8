"""The state of `pagecast run`: one SQLite file, written one transaction a batch."""

import logging
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

from pagecast.engine.pipeline import Pipeline
from pagecast.engine.stages.stage import STAGES
from pagecast.errors import PagecastError
from pagecast.settings import Settings
from pagecast.state.journal import Change, Durable
from pagecast.state.regroup import regroup
from pagecast.state.sqlite_checksum import Checksum
from pagecast.state.version import Damaged, is_current

log = logging.getLogger(__name__)

FILE_NAME = "state.sqlite"
# SQLite takes a damaged write-ahead log for a shorter one. So while there is such a log, this file
# beside it counts the commits. It is not flushed to disk: it may lag, but never leads.
COMMITS = f"{FILE_NAME}-commits"
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
CREATE TABLE units (stage TEXT NOT NULL, entry INTEGER NOT NULL, data BLOB NOT NULL);
CREATE INDEX units_by_stage ON units (stage);
CREATE TABLE notes (name TEXT PRIMARY KEY, data BLOB NOT NULL);
"""
_DAMAGE = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR


class SqliteStore:
    """In `units`, a stage's first rows are its snapshot, in pieces, and the rest its journal.

    Methods block, and may be called from any thread.
    """

    def __init__(self, folder: Path | None, *, write: bool = True, discard: bool = False) -> None:
        """With no folder, nothing is kept. Only one process at a time may write to a folder.

        Raises `Damaged` before it writes anything, or with `discard` sets such a state aside.
        """
        self._folder, self._mutex = folder, threading.Lock()
        self._owner: sqlite3.Connection | None = None
        self._checksum = Checksum()
        if folder is None:
            self._db = _connect(":memory:")
            self._db.executescript(_SCHEMA)
            return
        if write:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._owner = _lock(folder)
        elif not (folder / FILE_NAME).exists():
            raise PagecastError(f"{folder} holds no pagecast state")
        try:
            self._open(folder, write, discard)
        except BaseException:
            self._unlock()
            raise

    def load(self) -> dict[str, Change]:
        """Each stage's snapshot and journal, as of one moment."""
        saved: dict[str, Change] = defaultdict(lambda: Change(bytearray()))
        with self._transaction() as db:
            for stage, entry, data in db.execute("SELECT * FROM units ORDER BY rowid"):
                if entry:
                    saved[stage].entries.append(data)
                else:
                    saved[stage].snapshot += data
        return dict(saved)

    def recall(self, name: str) -> bytes | None:
        with self._transaction() as db:
            row = db.execute("SELECT data FROM notes WHERE name = ?", (name,)).fetchone()
        return bytes(row[0]) if row else None

    def notes(self) -> dict[str, bytes]:
        with self._transaction() as db:
            return dict(db.execute("SELECT name, data FROM notes"))

    def commit(self, changes: Mapping[str, Change], notes: Mapping[str, bytes]) -> None:
        """Write all of it or none."""
        with self._mutex, self._errors():
            checksum, db = deepcopy(self._checksum), self._db
            with db:
                db.execute("BEGIN")
                rows: list[tuple[str, int, Any]] = []
                for stage, change in changes.items():
                    if change.snapshot is not None:
                        db.execute("DELETE FROM units WHERE stage = ?", (stage,))
                        checksum.digests.pop(stage, None)
                    rows += [(stage, 0, piece) for piece in change.pieces()]
                    rows += [(stage, 1, entry) for entry in change.entries]
                db.executemany("INSERT INTO units VALUES (?, ?, ?)", rows)
                db.executemany("REPLACE INTO notes VALUES (?, ?)", notes.items())
                checksum.add(rows, notes.items())
                # No checksum until data of this format is stored, so that a downgrade still works.
                if checksum.commits or changes or any(map(is_current, notes.values())):
                    checksum.write(db)
            self._checksum = checksum
            if self._folder is not None:
                with suppress(OSError):  # the commit stands, also on a disk that is now full
                    (self._folder / COMMITS).write_text(str(checksum.commits))

    def close(self) -> None:
        with self._mutex:
            self._db.close()
        if self._folder and self._owner:
            (self._folder / COMMITS).unlink(missing_ok=True)
        self._unlock()

    def _open(self, folder: Path, write: bool, discard: bool) -> None:
        path = folder.absolute() / FILE_NAME
        try:
            if path.exists():
                self._verify(path)
            elif (folder / COMMITS).exists():
                raise Damaged(f"{FILE_NAME} is missing", f"the state in {folder}")
        except Damaged:
            if not discard:
                raise
            (aside := folder / f"damaged-{time.time_ns()}").mkdir()
            for file in list(folder.glob(f"{FILE_NAME}*")):
                file.rename(aside / file.name)
            log.warning("Moved the damaged state to %s.", aside)
            self._checksum = Checksum()
        with self._errors():
            if not path.exists():
                _create(path)
            self._db = _connect(f"{path.as_uri()}?mode={'rw' if write else 'ro'}")
            self._db.execute("PRAGMA synchronous = FULL")

    def _verify(self, path: Path) -> None:
        """Read all of it without writing: closing a writable file would fold in its log."""
        what, counter = f"the state in {self._folder}", b""
        if not path.stat().st_size:
            raise Damaged(f"{FILE_NAME} is empty", what)
        with suppress(FileNotFoundError):
            counter = path.with_name(COMMITS).read_bytes()
        with self._errors(), closing(_connect(f"{path.as_uri()}?mode=ro")) as db:
            db.execute("BEGIN")
            self._checksum = Checksum.verified(db)
        if counter.isdigit() and (lost := int(counter) - self._checksum.commits) > 0:
            cure = f"to go on from before them, delete {COMMITS}"
            raise Damaged(f"its last {lost} commits are missing; {cure}", what)

    def _unlock(self) -> None:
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
        except (sqlite3.Error, UnicodeDecodeError) as error:
            # An error without a code is the checksum's, or Python's at a name that is not text.
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF in _DAMAGE:
                cause = ascii(str(error)[:80])[1:-1]
                raise Damaged(cause, f"the state in {self._folder}") from error
            path = Path(self._folder or "", FILE_NAME)
            raise PagecastError(f"cannot use the state in {path}: {error}") from error


def load_tasks(
    store: SqliteStore, settings: Settings, as_saved: bool = False
) -> list[Durable[Any]]:
    """The router, tracker and forecaster. Unless `as_saved`, their names follow the settings."""
    if saved := store.load():
        notes = store.notes()
        tasks = [Durable.load(stage, saved.pop(stage.name), settings, notes) for stage in STAGES]
        if not as_saved:
            regroup(Pipeline(*(task.operator for task in tasks)), settings)
        return tasks
    fresh = vars(Pipeline()).values()
    return [
        Durable(stage, operator, settings) for stage, operator in zip(STAGES, fresh, strict=True)
    ]


def _connect(address: str) -> sqlite3.Connection:
    return sqlite3.connect(address, uri=True, check_same_thread=False, isolation_level=None)


def _create(path: Path) -> None:
    """Under another name first, so that a crash never leaves an empty state file."""
    for leftover in path.parent.glob(f"{FILE_NAME}-*"):
        if leftover.name.removeprefix(FILE_NAME).startswith(("-new", "-wal", "-shm")):
            leftover.unlink()
    (new := path.with_name(f"{FILE_NAME}-new")).touch(mode=0o600)
    with closing(_connect(new.as_uri())) as db:
        db.executescript(_SCHEMA)
    new.rename(path)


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

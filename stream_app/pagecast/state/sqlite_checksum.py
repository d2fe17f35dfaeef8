"""SQLite notices little damage by itself, so each commit also stores a checksum of all the rows."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from xxhash import xxh3_64_intdigest as digest

from pagecast.state.version import FORMAT


@dataclass
class Checksum:
    digests: dict[str, int] = field(default_factory=dict)  # of each note, and each stage's rows
    commits: int = 0  # those that stored one, which format 1 did not

    @classmethod
    def verified(cls, db: sqlite3.Connection) -> Self:
        """Read a whole database. Raises `sqlite3.DatabaseError` if it is not as it was written."""
        (problem,) = db.execute("PRAGMA integrity_check(1)").fetchone()
        if problem != "ok":
            raise sqlite3.DatabaseError(problem.splitlines()[-1])
        found, rows = cls(), db.execute("SELECT stage, entry, data FROM units ORDER BY rowid")
        found.add(rows, db.execute("SELECT name, data FROM notes"))
        has_table = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'checksum'").fetchone()
        if has_table or db.execute("PRAGMA user_version").fetchone()[0]:
            found.commits, stored = db.execute("SELECT * FROM checksum").fetchone() or (0, "")
            if stored != found._text():
                raise sqlite3.DatabaseError("its checksum does not match")
        return found

    def add(self, rows: Iterable[Any], notes: Iterable[Any]) -> None:
        """Take rows that are appended, and notes that are replaced. Damage gives any types."""

        def of(data: object, seed: int) -> int:
            return digest(data, seed) if isinstance(data, bytes | memoryview) else 0

        for stage, entry, data in rows:
            before = self.digests.get(str(stage), 0)
            self.digests[str(stage)] = of(data, before ^ digest(repr(entry).encode()))
        for name, data in notes:
            self.digests[f"note {name}"] = of(data, 0)

    def write(self, db: sqlite3.Connection) -> None:
        """Count a commit, and store the checksum within its transaction."""
        if not self.commits:
            db.execute("CREATE TABLE checksum (commits INTEGER, checksum TEXT)")
            db.execute(f"PRAGMA user_version = {FORMAT}")
        self.commits += 1
        row = self.commits, self._text()
        db.execute("REPLACE INTO checksum (rowid, commits, checksum) VALUES (1, ?, ?)", row)

    def _text(self) -> str:
        return f"{digest(repr((self.commits, sorted(self.digests.items()))).encode()):016x}"

"""Which files to read, and from where, while logs are renamed, copied, truncated and packed."""

import logging
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path
from stat import S_ISREG

from xxhash import xxh3_64_intdigest as digest

from pagecast.errors import PagecastError
from pagecast.ingest.files.chunks import File, expand, first_line, is_pattern
from pagecast.ingest.files.names import ROTATED
from pagecast.ingest.files.positions import SAMPLE_BYTES, Mark, Positions
from pagecast.ingest.files.sources import first_time
from pagecast.ingest.files.tails import ABANDONED_S, Tail, version
from pagecast.ingest.reader import Reader

log = logging.getLogger(__name__)

NAMING_BYTES = 64  # of the first line: enough to narrow down the marks to try
SPARE_MARKS = 1000  # kept for files that are no longer there
MAX_BACKLOGS = 200  # files being read, before newer ones of a folder or glob must wait


@dataclass
class _Passed:
    """A file that need not be looked at again until it, or the log that it copies, changes."""

    version: tuple[int, int]
    original: Tail | None = None
    seen: int = 0

    @property
    def outdated(self) -> bool:
        if (tail := self.original) is None:
            return False
        return tail.file.raw.closed or (not tail.more and tail.mark.seen != self.seen)


def _inode(stat: os.stat_result) -> tuple[int, int]:
    return stat.st_dev, stat.st_ino


class LogFiles:
    """The named logs, what they are rotated to from the first start on, and what patterns match."""

    def __init__(self, paths: Sequence[Path], positions: Positions, reader: Reader) -> None:
        self.tails: dict[tuple[int, int], Tail] = {}
        given = dict.fromkeys(path.absolute() for path in paths)
        self._patterns = list(filter(is_pattern, given))
        self._paths = dict.fromkeys(path for path in given if path not in self._patterns)
        self._matched: set[Path] = set()
        self.queued_from = inf  # the first time in the files that wait for others to be read
        self._starts: dict[Path, float] = {}
        self._positions, self._reader = positions, reader
        self._passed: dict[tuple[int, int], _Passed] = {}
        self._last_problem = ""
        new = {str(path): 0 for path in given if str(path) not in positions.rotated_before_ns}
        for name, _, stat in self._rotated():
            if name in new:
                new[name] = max(new[name], stat.st_mtime_ns)
        positions.rotated_before_ns |= new

    @property
    def settled(self) -> bool:
        """Whether no file waits for the next `refresh` to be closed or opened."""
        closing = self.queued_from < inf or any(tail.over for tail in self.tails.values())
        return not closing and not any(passed.outdated for passed in self._passed.values())

    def refresh(self) -> None:
        for inode, tail in list(self.tails.items()):
            tail.refresh()
            if not (tail.more or tail.waiting) and (tail.over or _is_abandoned(tail)):
                self.tails.pop(inode).close()
            elif tail.path in self._matched and not (tail.more or tail.waiting):
                self._close_if_idle(inode)

        # Rotated files come first: they have the older claim to a mark.
        before_ns = self._positions.rotated_before_ns
        found = {
            path: stat for name, path, stat in self._rotated() if stat.st_mtime_ns > before_ns[name]
        }
        self._matched = {path for pattern in self._patterns for path in expand(pattern)}
        for path in [*sorted(self._matched), *self._paths]:
            with suppress(OSError):
                found[path] = path.stat()
        passed, self._passed = self._passed, {}
        unread = []
        for path, stat in sorted(found.items(), key=lambda entry: entry[1].st_mtime_ns):
            inode = _inode(stat)
            known = passed.get(inode)
            if known and known.version == version(stat) and not known.outdated:
                self._passed[inode] = known
            elif inode not in self.tails and stat.st_size:
                unread.append(path)
        self.queued_from = inf
        for path in self._in_turn(unread):
            if path in self._starts and (self.queued_from < inf or self._is_full()):
                self.queued_from = min(self.queued_from, self._starts[path])
            else:
                self._consider(path, found[path])
        del self._positions.logs[: -(SPARE_MARKS + len(found))]

    def _in_turn(self, unread: list[Path]) -> list[Path]:
        """If not all can be open at once, the earliest come first, whenever they were delivered."""
        matched = self._matched.intersection(unread)
        known, self._starts = self._starts, {}
        for path in matched if self._is_full(len(matched)) else ():
            self._starts[path] = known[path] if path in known else first_time(path, self._reader)
        return sorted(unread, key=lambda path: self._starts.get(path, -inf))

    def _is_full(self, more: int = 0) -> bool:
        backlogs = sum(bool(tail.more or tail.waiting) for tail in self.tails.values())
        return backlogs + more >= MAX_BACKLOGS

    def _close_if_idle(self, inode: tuple[int, int]) -> None:
        """A pattern may match more files than can be open. One that changes is opened again."""
        stat = (tail := self.tails[inode]).stat()
        if time.time() - stat.st_mtime > ABANDONED_S and stat.st_size == tail.chunker.offset:
            self._passed[inode] = _Passed(version(stat))
            self.tails.pop(inode).close()

    def _rotated(self) -> Iterator[tuple[str, Path, os.stat_result]]:
        """Files beside the named ones, each with the name that it was rotated from."""
        folders: dict[Path, dict[str, str]] = defaultdict(dict)
        for path in self._paths:
            folders[path.parent][path.name] = str(path)
        for folder, names in folders.items():
            with suppress(OSError):
                for path in folder.iterdir():
                    rotated = ROTATED.fullmatch(path.name)
                    if rotated and rotated[1] in names:
                        with suppress(OSError):
                            if S_ISREG((stat := path.stat()).st_mode):
                                yield names[rotated[1]], path, stat

    def _consider(self, path: Path, stat: os.stat_result) -> None:
        try:
            file = File(path)
        except PagecastError as error:
            if self._last_problem != str(error):  # it is tried again: rotation sets modes late
                log.warning("%s", error)
            self._last_problem = str(error)
            return
        stat = os.fstat(file.raw.fileno())  # the name may have passed to another file
        mark = None if _inode(stat) in self.tails else self._mark_of(path, file, stat)
        original = next((tail for tail in self.tails.values() if tail.mark is mark), None)
        if mark and original and original.path == path and original.stat().st_nlink:
            # It only starts like the one that it replaces.
            mark, original = Mark(mark.first_line, mark.whole_line), None
        if mark is None or original:
            self._passed[_inode(stat)] = _Passed(version(stat), original, mark.seen if mark else 0)
            file.close()
            return
        self._positions.logs = [*(m for m in self._positions.logs if m is not mark), mark]
        self.tails[_inode(stat)] = Tail(path, file, mark, self._reader)

    def _mark_of(self, path: Path, file: File, stat: os.stat_result) -> Mark | None:
        """A new mark for new content. None if the file has nothing to give."""
        head = file.read(SAMPLE_BYTES)
        line = first_line(head)
        is_whole = line.endswith(b"\n")
        if not is_whole and len(line) < NAMING_BYTES and len(head) < SAMPLE_BYTES:
            return None
        new = Mark(digest(line[:NAMING_BYTES]), digest(line) if is_whole else 0)
        marks = [
            mark
            for mark in self._positions.logs
            if mark.first_line == new.first_line
            and (mark.whole_line == new.whole_line or not (mark.whole_line and is_whole))
        ]
        matched = path in self._matched and not ROTATED.fullmatch(path.name)
        is_live = (matched or path in self._paths) and not file.compressed
        if any(mark.finished == version(stat) for mark in marks):
            return None
        held = {id(tail.mark) for tail in self.tails.values()}
        for mark in sorted(marks, key=lambda mark: (-mark.seen, id(mark) in held)):
            fits = mark.fits(file)
            if fits:
                return mark
            alike = digest(head) == mark.head if len(head) == SAMPLE_BYTES else not is_live
            if fits is None and alike and not any(other.fits(file) for other in marks):
                return None  # a copy of what was read already, or one that is still being made
        return new


def _is_abandoned(tail: Tail) -> bool:
    """Renamed, and no longer written to."""
    stat = tail.stat()
    if time.time() - max(stat.st_mtime, stat.st_ctime) < ABANDONED_S:
        return False
    with suppress(OSError):
        return _inode(tail.path.stat()) != _inode(stat)
    return True

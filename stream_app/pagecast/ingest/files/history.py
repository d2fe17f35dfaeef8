"""Finite files, in any order, read as one stream in time order."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from xxhash import xxh3_64_intdigest as digest

from pagecast.errors import PagecastError
from pagecast.events import Batch
from pagecast.ingest.files.chunks import CHUNK_BYTES, STDIN, File, expand, first_line
from pagecast.ingest.files.gathering import Gathering
from pagecast.ingest.files.merge import PendingLines, next_batch
from pagecast.ingest.files.sources import PEEK_BYTES, LogSource
from pagecast.ingest.files.whole_table import copy_rows, read_table, row_blocks
from pagecast.ingest.formats.spread import spread
from pagecast.ingest.homes import Homes
from pagecast.ingest.reader import Reader
from pagecast.settings import Settings

log = logging.getLogger(__name__)


def read_history(
    logs: Sequence[Path] | None,
    uploads: Sequence[Path] | None,
    traffic: Sequence[Path] | None,
    settings: Settings,
    progress: Callable[[int, int], object] | None = None,
) -> Iterator[Batch]:
    """Batches of bounded size. `progress` is given the bytes done and their total.

    Logs are streamed. Files of uploads and traffic are read whole, because they may be unsorted.
    Raises `PagecastError` for a file that is missing or in which nothing can be read.
    """
    reader = Reader(settings)
    with ExitStack() as stack:
        sources: list[_Log | _Table] = [
            stack.enter_context(closing(_Log(path, reader))) for path in _distinct(_files(logs))
        ]
        for paths, kind in ((uploads, "upload"), (traffic, "traffic")):
            sources += [_Table(path, kind, reader) for path in _distinct(paths or [])]
        if logs and not any(source.waiting or source.more for source in sources):
            raise PagecastError(f"{sources[0].name}: it is empty")
        sources.sort(key=lambda source: (source.start, source.name))
        homes = Homes() if uploads or traffic else None
        for source in sources:
            if homes and isinstance(source, _Log):
                homes.preview(source)
                source.rest()

        total = sum(source.size for source in sources)
        while sources := _unfinished(sources):
            gathering = Gathering()
            while not gathering.is_full and (sources := _unfinished(sources)):
                gathering.add(next_batch(sources))
            batch = gathering.batch()
            if progress:
                progress(total - sum(source.left for source in sources), total)
            if homes:
                homes.place(batch.events, settings.input)
            if batch.lines.read or len(batch.events):
                yield batch


def _unfinished(sources: "list[_Log | _Table]") -> "list[_Log | _Table]":
    return [source for source in sources if source.more or source.waiting]


def _size(path: Path) -> int:
    return path.stat().st_size if path != STDIN and path.is_file() else 0


def _files(logs: Sequence[Path] | None) -> list[Path]:
    files = []
    for path in map(Path, logs or []):
        if not (found := expand(path)):
            raise PagecastError(f"{path}: no file matches")
        files += found
    return files


def _distinct(paths: Sequence[Path]) -> list[Path]:
    """Without copies, whole or partial, such as a log beside its own compressed form."""
    by_start: dict[object, list[Path]] = defaultdict(list)
    for path in dict.fromkeys(map(Path, paths)):
        kept = by_start[_opening(path) if _size(path) else path]
        for other in list(kept):
            if copy := _copy_among(other, path):
                original = path if copy == other else other
                log.warning("%s is left out: %s holds all of it", copy, original)
                if copy == path:
                    break
                kept.remove(other)
        else:
            kept.append(path)
    return [path for kept in by_start.values() for path in kept]


def _opening(path: Path) -> bytes:
    with closing(File(path)) as file:
        return first_line(file.read(PEEK_BYTES))


def _copy_among(first: Path, second: Path) -> Path | None:
    """The file that is only the start of the other, if one is. Of equals, the second."""
    with closing(File(first)) as one, closing(File(second)) as two:
        while (ours := one.read(PEEK_BYTES)) == (theirs := two.read(PEEK_BYTES)) and ours:
            pass
    return second if ours.startswith(theirs) else first if theirs.startswith(ours) else None


def _warn_if_damaged(file: File) -> None:
    if file.damaged:
        log.warning("%s: the compressed data is cut off or damaged; its start was read", file.name)


class _Log(LogSource):
    """Until its turn comes, a file is closed and holds only its first lines."""

    def __init__(self, path: Path, reader: Reader) -> None:
        self._path, self._file = path, File(path)
        super().__init__(self._file.name, reader)
        self.size = self.left = _size(path)
        self._read(PEEK_BYTES)
        self.rest()

    def rest(self) -> None:
        if self.size:  # a pipe cannot be opened again
            self.close()

    def fill(self) -> None:
        if self._file.raw.closed:
            self._file = File(self._path)
            self._file.seek(self.chunker.offset)
        self._read(CHUNK_BYTES)

    def _read(self, size: int) -> None:
        data = self._file.read(size)
        self.more = len(data) == size
        self.feed(data, final=not self.more)
        self.left = max(self.size - self._file.raw.tell(), 0) if self.size and self.more else 0
        if not self.more:
            self.close()
            _warn_if_damaged(self._file)
            self.check_readable()

    def close(self) -> None:
        self._file.close()


class _Table(PendingLines):
    def __init__(self, path: Path, kind: str, reader: Reader) -> None:
        with closing(File(path)) as file:
            data = file.read_table()
        super().__init__(file.name, kind)
        if not _size(path):
            self.log_id = digest(data)
        _warn_if_damaged(file)
        if not data:
            log.warning("%s: it is empty", file.name)
        self.size = _size(path)
        self._table = spread(file.name, read_table(file.name, data, kind, reader))[0]
        self._blocks, self._unread = row_blocks(self._table), len(self._table)
        self.fill()

    def fill(self) -> None:
        if (rows := next(self._blocks, None)) is not None:
            self.add(copy_rows(self._table, rows))
            self._unread -= len(rows)
        self.more = self._unread > 0

    @property
    def left(self) -> int:
        return self.size * (self._unread + self.waiting) // max(len(self._table), 1)

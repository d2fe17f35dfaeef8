"""The bytes of a file, plain or compressed, as chunks of whole lines."""

import bz2
import glob
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pagecast.errors import PagecastError
from pagecast.ingest.files.names import PIPED
from pagecast.ingest.parsed import MAX_LINE_BYTES
from pagecast_models.core.arrays import Ints

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK_BYTES = 1 << 18  # small enough to stay in the processor's cache
MAX_TABLE_BYTES = 128 << 20
STDIN = Path("-")
GZIP_MAGIC = b"\x1f\x8b"
# By the bytes that a file starts with.
_DECOMPRESSORS: dict[bytes, Callable[[BinaryIO], io.BufferedIOBase]] = {
    GZIP_MAGIC: gzip.open,
    b"\xfd7zXZ\0": lzma.LZMAFile,
    b"\x28\xb5\x2f\xfd": zstd.ZstdFile,
    b"BZh": bz2.BZ2File,
}
_LONE_RETURN = re.compile(rb"\r(?=[^\r\n])")
_COMMENTS = re.compile(rb"(?:\xef\xbb\xbf)?(?:#.*\n)*")


def is_pattern(path: Path) -> bool:
    """Whether it is a folder or a glob."""
    return path.is_dir() or (glob.escape(str(path)) != str(path) and not path.exists())


def expand(path: Path) -> list[Path]:
    """The logs that `path` stands for now. In a folder, those are all but the error logs."""
    if not is_pattern(path):
        return [path]
    if path.is_dir():
        found = [file for file in path.glob("[!.]*") if "error" not in file.name.lower()]
    else:
        found = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    return sorted(filter(os.path.isfile, found))


def first_line(head: bytes) -> bytes:
    """With its newline, if it has one. Comments are passed over: all W3C logs start alike."""
    line, newline, _ = _COMMENTS.sub(b"", head, count=1).partition(b"\n")
    return line + newline


class File:
    """An open file or pipe. Offsets count the bytes after decompression."""

    def __init__(self, path: Path) -> None:
        self.name = PIPED if path == STDIN else str(path)
        try:
            source = sys.stdin.fileno() if path == STDIN else path
            self.raw = open(source, "rb", closefd=path != STDIN)  # noqa: SIM115
            start = self.raw.peek()
        except OSError as error:
            raise PagecastError(f"{path}: {error.strerror}") from None
        self.stream: io.BufferedIOBase = self.raw
        for magic, decompressor in _DECOMPRESSORS.items():
            if start.startswith(magic):
                self.stream = decompressor(self.raw)
        self.compressed = self.stream is not self.raw
        self.damaged = False  # the compressed data broke off

    def read(self, size: int) -> bytes:
        """Fewer than `size` bytes only at the end."""
        pieces = []
        while size and (piece := self.read_some(min(size, CHUNK_BYTES))):
            pieces.append(piece)
            size -= len(piece)
        return b"".join(pieces)

    def read_some(self, size: int) -> bytes:
        if not self.damaged:
            with self._noting_damage():
                return self.stream.read1(size)
        return b""

    def read_table(self) -> bytes:
        """All of it, but for a row that damaged compression cut short."""
        data = self.read(MAX_TABLE_BYTES + 1)
        if len(data) > MAX_TABLE_BYTES:
            raise PagecastError(
                f"{self.name}: it is over {MAX_TABLE_BYTES >> 20} MiB; sum its rows by the minute"
            )
        return data[: data.rfind(b"\n") + 1] if self.damaged else data

    def read_at(self, offset: int, size: int) -> bytes:
        self.seek(offset)
        return self.read(size)

    def seek(self, offset: int) -> None:
        self.damaged = False
        with self._noting_damage():
            self.stream.seek(0, io.SEEK_SET if self.compressed else io.SEEK_END)  # unbuffer
            self.stream.seek(offset)

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
            if getattr(error, "errno", None):  # the disk's fault, not the data's
                raise
            self.damaged = True

    def close(self) -> None:
        self.raw.close()


class Chunker:
    """Holds back a half-written line, and no more of an overlong one than shows that it is."""

    def __init__(self, offset: int = 0) -> None:
        self.offset = offset  # of the next byte to be fed
        self.whole = offset  # where the last whole line ends
        self.partial = b""

    def feed(self, data: bytes, final: bool = False) -> tuple[bytes, Ints]:
        """Whole lines, and the offset at which each one ends."""
        self.offset += len(data)
        # A writer that does not append leaves a hole of zeros when its file is truncated.
        data = self.partial + data if self.partial else data.lstrip(b"\0")
        start = self.offset - len(data)
        if b"\r" in data:
            data = _LONE_RETURN.sub(b"\n", data)
        if final and data and not data.endswith(b"\n"):
            data += b"\n"
        end = data.rfind(b"\n") + 1
        chunk, self.partial = data[:end], data[end : end + MAX_LINE_BYTES + 1]
        ends = np.flatnonzero(np.frombuffer(chunk, np.uint8) == ord("\n")) + start + 1
        if chunk:
            self.whole = ends[-1] = min(int(ends[-1]), self.offset)
        return chunk, ends

    def put_back(self, lines: bytes) -> None:
        """Hold the last lines of the latest chunk back, and give them again with the next."""
        self.partial = lines + self.partial
        self.whole -= len(lines)

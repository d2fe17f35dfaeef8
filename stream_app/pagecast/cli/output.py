"""Where a command's records go."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pagecast.errors import PagecastError
from pagecast.support.atomic import replacing, writing


@contextmanager
def record_file(
    path: Path, inputs: Iterable[list[Path]], *, append: bool = False, flag: str = "--out"
) -> Iterator[BinaryIO]:
    """A file that replaces `path` only if the command succeeds, unless it is appended to."""
    if str(path) == "-":
        yield sys.stdout.buffer
        return
    sources = [source for group in inputs for source in group if source.exists()]
    if path.exists() and any(path.samefile(source) for source in sources):
        raise PagecastError(f"{flag} {path} is also an input; choose another file")
    stream = str(path.parent) in ("/dev", "/dev/fd")  # even if it is redirected to a file
    in_place = append or stream or (path.exists() and not path.is_file())
    with writing(path), path.open("ab") if in_place else replacing(path) as file:
        if append and _ends_mid_line(path):
            file.write(b"\n")  # a killed writer's fragment must not swallow the next record
        yield file


def _ends_mid_line(path: Path) -> bool:
    if not (path.is_file() and path.stat().st_size):
        return False
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() != b"\n"

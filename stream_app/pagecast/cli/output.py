"""Where a command's records go."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pagecast.errors import PagecastError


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
    if append or (path.exists() and not path.is_file()):
        with path.open("ab") as file:
            yield file
        return
    path = path.resolve()
    if not path.parent.is_dir():
        raise PagecastError(f"{flag}: there is no folder {path.parent}")
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

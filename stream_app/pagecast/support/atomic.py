"""Write a file whole or not at all."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from pagecast.errors import PagecastError

_FULL = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the file if it has no room: the error of a write does not."""
    try:
        yield
    except OSError as error:
        if error.errno not in _FULL:
            raise
        raise PagecastError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block succeeds.

    It gives no right that `mode`, or the file that it replaces, withholds.
    """
    path = path.resolve()
    if not path.parent.is_dir():
        raise PagecastError(f"there is no folder {path.parent}")
    if path.exists():
        mode &= path.stat().st_mode
    draft = path.with_name(f".{path.name}.partial")
    draft.unlink(missing_ok=True)  # of a process that was killed
    try:
        with writing(path), open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

"""Write a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from pagecast.errors import PagecastError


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
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

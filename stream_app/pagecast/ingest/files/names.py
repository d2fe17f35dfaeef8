"""What the name of a log says: whether it is a rotation, and of which log."""

import os
import re
from pathlib import Path

# access.log.1, access.log-20260310.gz, access.log.zst
ROTATED = re.compile(r"(.+?)([._-]\d[\d._T-]*+(gz|xz|zstd?|bz2)?|\.(gz|xz|zstd?|bz2))")
PIPED = "standard input"
_DATED = re.compile(r"\d{4}")
MAX_NAME_LENGTH = 500  # the start of a longer one is cut off


def series_name(file: str) -> str:
    """The source that a file belongs to. A log and its rotations are one source.

    So are the files of one folder whose names hold a date, as a CDN delivers them.
    """
    if file in (PIPED, "-"):
        return PIPED
    path = Path(file).absolute()
    name = found[1] if (found := ROTATED.fullmatch(path.name)) else path.name
    series = path.parent / ("*" if _DATED.search(name) else name)
    return os.fsencode(series).decode(errors="replace")[-MAX_NAME_LENGTH:]

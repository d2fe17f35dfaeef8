"""The time-series study of a history, after Calzarossa and others."""

import shlex
import sys
from importlib.util import find_spec

from pagecast.errors import PagecastError

EXTRA = {  # each module's package
    "statsmodels": "statsmodels",
    "sklearn": "scikit-learn",
    "snowballstemmer": "snowballstemmer",
}


def has_extra() -> bool:
    return all(find_spec(name) for name in EXTRA)


def require_extra(what: str) -> None:
    if not has_extra():
        # By their own names, and with this Python: another pip would look for pagecast in an index.
        command = shlex.join([sys.executable, "-m", "pip", "install", *EXTRA.values()])
        raise PagecastError(f"{what} needs more libraries: {command}")

"""Streaming forecasts of a website's visits, uploads and spikes.

The names here, and the classes in `pagecast.records`, are the public API.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pagecast.errors import PagecastError

if TYPE_CHECKING:
    from pagecast.api import Engine
    from pagecast.records.frames import to_frame
    from pagecast.settings import Settings

__all__ = ["Engine", "PagecastError", "Settings", "to_frame"]

# Imported on first use, so that the command line starts quickly.
_LAZY = {"Engine": "api", "Settings": "settings", "to_frame": "records.frames"}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)

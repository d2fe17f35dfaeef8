"""The input files that several commands take."""

import logging
import time
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

from pagecast.errors import PagecastError

if TYPE_CHECKING:
    from pagecast.events import Batch
    from pagecast.settings import Settings

log = logging.getLogger(__name__)

Inputs: TypeAlias = tuple[list[Path], list[Path], list[Path]]  # logs, uploads and traffic

Logs = Annotated[
    list[Path] | None,
    typer.Argument(metavar="LOG", help="Access logs or JSON events; - is standard input."),
]
Uploads = Annotated[
    list[Path] | None,
    typer.Option("--uploads", metavar="FILE", help="Pages published: CSV or JSON Lines."),
]
Traffic = Annotated[
    list[Path] | None, typer.Option("--traffic", metavar="FILE", help="Request counts: CSV.")
]


def inputs(
    logs: list[Path] | None,
    uploads: list[Path] | None,
    traffic: list[Path] | None,
    *,
    optional: bool = False,
) -> Inputs:
    if not (logs or uploads or traffic or optional):
        raise PagecastError("nothing to read: name a log, --uploads, --traffic or --prometheus")
    return logs or [], uploads or [], traffic or []


def asks_prometheus(files: Inputs, settings: "Settings") -> bool:
    """Not beside files of requests, which would then be counted twice."""
    logs, _, traffic = files
    if settings.prometheus.url and (logs or traffic):
        log.warning("Requests are read from the files, so Prometheus is not asked.")
    return bool(settings.prometheus.url and not (logs or traffic))


def history(
    files: Inputs, settings: "Settings", progress: Callable[[float, float], None]
) -> Iterator["Batch"]:
    """All that the files and Prometheus hold."""
    from pagecast.ingest.files.history import read_history

    if not asks_prometheus(files, settings):
        return read_history(*files, settings, progress)
    from pagecast.ingest import prometheus

    uploads = read_history(*files, settings, progress) if any(files) else ()
    return chain(uploads, prometheus.read_history(time.time(), settings, progress))

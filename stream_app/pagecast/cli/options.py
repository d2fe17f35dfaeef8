"""The input files that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from pagecast.errors import PagecastError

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
) -> tuple[list[Path], list[Path], list[Path]]:
    if not (logs or uploads or traffic or optional):
        raise PagecastError("nothing to read: name a log, --uploads FILE or --traffic FILE")
    return logs or [], uploads or [], traffic or []

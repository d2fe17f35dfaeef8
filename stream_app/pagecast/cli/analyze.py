"""`pagecast analyze`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pagecast.cli import findings, flags, options

if TYPE_CHECKING:
    from pagecast.settings import Settings

SITE = flags.Flag("site", "NAME", "input.site", "Of several.  [default: the busiest]")


@flags.configured(flags.FORMAT, SITE, flags.TIMEZONE)
def analyze(
    settings: "Settings",
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="CSV, JSON Lines, or an access log (*.log*, or with --format)."
        ),
    ],
    report: findings.Report = None,
    as_json: findings.Json = False,
    traffic: Annotated[
        bool, typer.Option("--traffic", help="FILE counts requests, not uploads.")
    ] = False,
    topics: Annotated[int, typer.Option(min=2, max=12, metavar="N", help="Among titles.")] = 3,
    site: str | None = None,
    format: str | None = None,
) -> None:
    """Study an upload or traffic history: periods, spikes, a model, and topics."""
    from pagecast.analysis import require_extra

    require_extra("analyze")

    from pagecast.analysis.history import collect
    from pagecast.analysis.study import Study
    from pagecast.cli.progress import progress
    from pagecast.ingest.files.history import read_history

    if format or ".log" in file.suffixes:
        inputs = options.inputs([file], None, None)
    else:
        inputs = options.inputs(None, None if traffic else [file], [file] if traffic else None)
    with findings.publisher(f"pagecast analyze: {file.name}", as_json, report, inputs) as publish:
        with progress("Analyzing") as advance:
            history = collect(read_history(*inputs, settings, advance), site, settings.timezone)
            study = Study(history, topics)
        publish(study)

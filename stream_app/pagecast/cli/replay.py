"""`pagecast replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pagecast.cli import flags, options

if TYPE_CHECKING:
    from pagecast.settings import Settings


@flags.configured(*flags.FORECAST, *flags.INPUT, *flags.PROMETHEUS)
def replay(
    settings: "Settings",
    logs: options.Logs = None,
    uploads: options.Uploads = None,
    traffic: options.Traffic = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where records go.")] = Path("-"),
) -> None:
    """Run history through the engine at full speed, to JSON Lines.

    Never notifies or warms.
    """
    from pagecast.agents.advice import describe, describe_times
    from pagecast.cli.output import record_file
    from pagecast.cli.progress import progress
    from pagecast.engine.pipeline import Pipeline
    from pagecast.records import to_json_lines
    from pagecast.settings import changed

    inputs = options.inputs(logs, uploads, traffic, optional=bool(settings.prometheus.url))
    settings = changed(settings, "forecast", learn_next_page=False)
    pipeline = Pipeline()
    with record_file(out, inputs) as file, progress("Replaying") as report:
        for records in pipeline.replay(options.history(inputs, settings, report), settings):
            file.write(to_json_lines(records))
        summary = pipeline.summary()
        file.write(to_json_lines([summary]))
    describe(summary)
    describe_times(pipeline.router, pipeline.tracker)

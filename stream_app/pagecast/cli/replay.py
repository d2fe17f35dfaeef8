"""`pagecast replay`."""

from pathlib import Path
from typing import Annotated

import typer

from pagecast.cli import options


def replay(
    logs: options.Logs = None,
    uploads: options.Uploads = None,
    traffic: options.Traffic = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where records go.")] = Path("-"),
    every: options.Every = None,
    top: options.Top = None,
    emit: options.Emit = None,
    spike_above: options.SpikeAbove = None,
    log_format: options.Format = None,
    site: options.Site = None,
    timezone: options.Timezone = None,
    config: options.Config = None,
) -> None:
    """Run history through the engine at full speed, to JSON Lines.

    Never notifies or warms.
    """
    from pagecast.advice import describe
    from pagecast.cli.output import record_file
    from pagecast.cli.progress import progress
    from pagecast.engine.pipeline import Pipeline
    from pagecast.ingest.history import read_history
    from pagecast.records import to_json_lines
    from pagecast.settings.load import load

    inputs = options.inputs(logs, uploads, traffic)
    flags = options.forecast_flags(every, top, emit, spike_above)
    flags |= options.input_flags(log_format, site, timezone)
    settings = load(config, flags | {"forecast.learn_next_page": False})
    pipeline = Pipeline()
    with record_file(out, inputs) as file, progress("Replaying") as report:
        for records in pipeline.replay(read_history(*inputs, settings, report), settings):
            file.write(to_json_lines(records))
        summary = pipeline.summary()
        file.write(to_json_lines([summary]))
    describe(summary)

"""`pagecast run`."""

from pathlib import Path
from typing import Annotated

import typer

from pagecast.cli import options


def run(
    logs: options.Logs = None,
    uploads: options.Uploads = None,
    traffic: options.Traffic = None,
    state: Annotated[
        Path, typer.Option(metavar="DIR", help="Where the models and file positions are kept.")
    ] = Path("pagecast-state"),
    port: options.Port = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also append the records here.")
    ] = None,
    every: options.Every = None,
    top: options.Top = None,
    emit: options.Emit = None,
    spike_above: options.SpikeAbove = None,
    log_format: options.Format = None,
    site: options.Site = None,
    timezone: options.Timezone = None,
    config: options.Config = None,
) -> None:
    """Read what the logs hold, then follow them, with a dashboard. Needs no servers."""
    import asyncio
    from contextlib import nullcontext

    from pagecast.agents.run import follow
    from pagecast.cli.logs import log_to_stderr
    from pagecast.cli.output import record_file
    from pagecast.services import with_web_port
    from pagecast.settings.load import load

    flags = options.forecast_flags(every, top, emit, spike_above)
    flags |= options.input_flags(log_format, site, timezone)
    settings = with_web_port(load(config, flags | {"web.port": port}))
    other_input = settings.input.feeds or settings.web.token
    inputs = options.inputs(logs, uploads, traffic, optional=bool(other_input))
    log_to_stderr(service=True)
    with record_file(out, inputs, append=True) if out else nullcontext() as file:
        asyncio.run(follow(*inputs, state, file, settings))

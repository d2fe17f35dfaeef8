"""`pagecast run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pagecast.cli import flags, options

if TYPE_CHECKING:
    from pagecast.host import Reload
    from pagecast.settings import Settings


@flags.configured(flags.PORT, *flags.FORECAST, *flags.INPUT, *flags.PROMETHEUS)
def run(
    settings: "Settings",
    reload: "Reload",
    logs: options.Logs = None,
    uploads: options.Uploads = None,
    traffic: options.Traffic = None,
    state: Annotated[
        Path, typer.Option(metavar="DIR", help="Where the models and file positions are kept.")
    ] = Path("pagecast-state"),
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also append the records here.")
    ] = None,
) -> None:
    """Read what the logs hold, then follow them, with a dashboard. Needs no servers."""
    import asyncio
    from contextlib import nullcontext

    from pagecast.agents.run import follow
    from pagecast.agents.services import with_web_port
    from pagecast.cli.logs import log_to_stderr
    from pagecast.cli.output import record_file
    from pagecast.settings import changed

    other_input = settings.input.feeds or settings.web.token or settings.prometheus.url
    inputs = options.inputs(logs, uploads, traffic, optional=bool(other_input))
    log_to_stderr(service=True)
    if not options.asks_prometheus(inputs, settings):
        settings = changed(settings, "prometheus", url=None, query="")
    with record_file(out, inputs, append=True) if out else nullcontext() as file:
        asyncio.run(follow(*inputs, state, file, with_web_port(settings), reload))

"""`pagecast worker`."""

from typing import TYPE_CHECKING, Annotated

import typer

from pagecast.cli import flags
from pagecast.errors import PagecastError

if TYPE_CHECKING:
    from pagecast.host import Reload
    from pagecast.settings import Settings


@flags.configured(flags.KAFKA, flags.REDIS, flags.PORT, *flags.FORECAST, *flags.INPUT)
def worker(
    settings: "Settings",
    reload: "Reload",
    stages: Annotated[
        str | None,
        typer.Option(metavar="NAMES", help="Take a share of these stages only, as route,track."),
    ] = None,
) -> None:
    """Forecast from a Kafka topic, with the state in Redis. Start as many as you need."""
    import asyncio

    from pagecast.cli.logs import log_to_stderr
    from pagecast.cluster.worker import work
    from pagecast.engine.stages.stage import STAGES

    names = [stage.name for stage in STAGES]
    chosen = set(names if stages is None else flags.names(stages))
    if not chosen or not chosen.issubset(names):
        raise PagecastError(f"--stages takes some of {', '.join(names)}, not {stages!r}")
    log_to_stderr(service=True)
    asyncio.run(work(settings, chosen, reload))

"""`pagecast worker`."""

from typing import Annotated

import typer

from pagecast.cli import options
from pagecast.errors import PagecastError


def worker(
    kafka: options.Kafka = None,
    redis: options.Redis = None,
    port: options.Port = None,
    stages: Annotated[
        str | None,
        typer.Option(metavar="NAMES", help="Take a share of these stages only, as route,track."),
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
    """Forecast from a Kafka topic, with the state in Redis. Start as many as you need."""
    import asyncio

    from pagecast.cli.logs import log_to_stderr
    from pagecast.cluster.worker import work
    from pagecast.engine.stages import STAGES
    from pagecast.settings.load import load

    names = [stage.name for stage in STAGES]
    chosen = set(names if stages is None else stages.replace(",", " ").split())
    if not chosen or not chosen.issubset(names):
        raise PagecastError(f"--stages takes some of {', '.join(names)}, not {stages!r}")
    flags = {"cluster.kafka": kafka, "cluster.redis": redis, "web.port": port}
    settings = load(
        config,
        options.forecast_flags(every, top, emit, spike_above)
        | options.input_flags(log_format, site, timezone)
        | flags,
    )
    log_to_stderr(service=True)
    asyncio.run(work(settings, chosen))

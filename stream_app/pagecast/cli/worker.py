"""`pagecast worker`."""

from typing import Annotated

import typer

from pagecast.cli import options
from pagecast.errors import PagecastError

STAGES = "route", "track", "forecast"


def worker(
    kafka: options.Kafka = None,
    redis: options.Redis = None,
    port: options.Port = None,
    stages: Annotated[
        str, typer.Option(metavar="NAMES", help="The stages that this worker takes a share of.")
    ] = ",".join(STAGES),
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
    from pagecast.settings.load import load

    chosen = set(stages.replace(",", " ").split())
    if not chosen or not chosen.issubset(STAGES):
        raise PagecastError(f"--stages takes some of {', '.join(STAGES)}, not {stages!r}")
    flags = {"cluster.kafka": kafka, "cluster.redis": redis, "web.port": port}
    settings = load(
        config,
        options.forecast_flags(every, top, emit, spike_above)
        | options.input_flags(log_format, site, timezone)
        | flags,
    )
    log_to_stderr(service=True)
    asyncio.run(work(settings, chosen))

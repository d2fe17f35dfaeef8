"""`pagecast ship`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pagecast.cli import flags, options

if TYPE_CHECKING:
    from pagecast.settings import Settings


@flags.configured(flags.KAFKA, *flags.INPUT)
def ship(
    settings: "Settings",
    logs: options.Logs = None,
    uploads: options.Uploads = None,
    traffic: options.Traffic = None,
    follow: Annotated[bool, typer.Option("--follow", help="Go on as the files grow.")] = False,
    state: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Where --follow notes how far it is.  [default: under ~/.local/state/pagecast]",
        ),
    ] = None,
) -> None:
    """Send logs to the Kafka topic that workers read."""
    import logging
    import signal
    from contextlib import closing
    from threading import Event

    from pagecast.agents.advice import reasons
    from pagecast.cli.logs import log_to_stderr
    from pagecast.cli.progress import progress
    from pagecast.cluster.shipper import Shipper, follow_files
    from pagecast.ingest.files.history import read_history

    inputs = options.inputs(logs, uploads, traffic)
    log_to_stderr(service=follow)
    with closing(Shipper(settings.cluster)) as shipper:
        if follow:
            stop = Event()

            def finish(number: int, _: object) -> None:
                stop.set()
                signal.signal(number, signal.SIG_DFL)  # a second signal does not wait for Kafka

            for number in signal.SIGINT, signal.SIGTERM:
                signal.signal(number, finish)
            follow_files(shipper, inputs, settings, state, stop)
        else:
            with progress("Shipping") as report:
                for batch in read_history(*inputs, settings, report):
                    shipper.send(batch)
    logging.getLogger(__name__).info(
        f"{shipper.lines.read:,} lines: {shipper.events:,} events sent to {shipper.topic.name}. "
        f"Skipped: {reasons(shipper.lines.skipped)}."
    )

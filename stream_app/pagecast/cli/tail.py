"""`pagecast tail`."""

from typing import Annotated

import typer

from pagecast.cli import options


def tail(
    kafka: options.Kafka = None,
    from_start: Annotated[
        bool, typer.Option("--from-start", help="Begin with all that the topic holds.")
    ] = False,
    follow: Annotated[bool, typer.Option(help="Wait for new records.")] = True,
    config: options.Config = None,
) -> None:
    """Print the output topic as JSON Lines."""
    import sys
    from contextlib import closing, suppress

    from pagecast.cluster.output import Output
    from pagecast.settings.load import load

    settings = load(config, {"cluster.kafka": kafka})
    output = Output(settings.cluster, from_start=from_start)
    with closing(output), suppress(KeyboardInterrupt):
        while follow or not output.caught_up:
            sys.stdout.buffer.writelines(value + b"\n" for value in output.poll())
            sys.stdout.buffer.flush()

"""`pagecast tail`."""

from typing import TYPE_CHECKING, Annotated

import typer

from pagecast.cli import flags

if TYPE_CHECKING:
    from pagecast.settings import Settings


@flags.configured(flags.KAFKA)
def tail(
    settings: "Settings",
    from_start: Annotated[
        bool, typer.Option("--from-start", help="Begin with all that the topic holds.")
    ] = False,
    follow: Annotated[bool, typer.Option(help="Wait for new records.")] = True,
) -> None:
    """Print the output topic as JSON Lines."""
    import sys
    from contextlib import closing, suppress

    from pagecast.cluster.output import OutputTopic

    output = OutputTopic(settings.cluster, from_start=from_start)
    with closing(output), suppress(KeyboardInterrupt):
        while follow or not output.caught_up:
            sys.stdout.buffer.writelines(value + b"\n" for value in output.poll())
            sys.stdout.buffer.flush()

"""`pagecast demo`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from pagecast.cli import flags

if TYPE_CHECKING:
    from pagecast.settings import Settings


@flags.configured(flags.PORT)
def demo(
    settings: "Settings",
    serve: Annotated[
        bool, typer.Option("--serve", help="Keep it live, with the dashboard.")
    ] = False,
    lines: Annotated[
        bool, typer.Option("--lines", help="Only print its events, in real time, for `ship -`.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Another site.")] = 0,
) -> None:
    """Forecast a simulated news site with the real engine."""
    if lines:
        from pagecast.demo.live import events
        from pagecast.ingest.formats.native import to_json

        for some in events(seed):
            sys.stdout.buffer.writelines(line + b"\n" for line in to_json(some))
            sys.stdout.buffer.flush()
    elif serve:
        import asyncio

        from pagecast.agents.services import with_web_port
        from pagecast.demo import live
        from pagecast.settings import Settings

        # Only the web settings: a simulation must not notify anyone or warm anything.
        asyncio.run(live.serve(seed, with_web_port(Settings(web=settings.web))))
    else:
        from pagecast.cli.progress import progress
        from pagecast.demo.story import Story
        from pagecast.report.terminal import print_chapters

        with progress("Simulating and learning") as report:
            story = Story.run(seed, report)
        print_chapters(story.chapters())

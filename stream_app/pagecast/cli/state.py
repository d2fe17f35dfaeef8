"""`pagecast state`."""

import logging
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pagecast.cli import flags, options
from pagecast.errors import PagecastError

if TYPE_CHECKING:
    from pagecast.cluster.places import Cluster, Folder
    from pagecast.settings import Settings

log = logging.getLogger(__name__)

state = typer.Typer(help="Look at saved state, or move it.", no_args_is_help=True)

State = Annotated[
    Path | None, typer.Option("--state", metavar="DIR", help="Of `run`, instead of a cluster's.")
]
File = Annotated[Path, typer.Argument(metavar="FILE")]
Only = Annotated[str | None, typer.Option("--site", metavar="NAME", help="Only this site.")]
Most = Annotated[int, typer.Option("--top", metavar="N", min=1, help="How many.")]


@state.command()
@flags.configured(flags.REDIS)
def show(settings: "Settings", folder: State = None) -> None:
    """What has been counted, and which worker holds what."""
    import msgspec

    overview = _place(folder, settings).inspect().overview()
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(overview)) + b"\n")


@state.command()
@flags.configured(flags.REDIS)
def sessions(
    settings: "Settings",
    site: Only = None,
    top: Most = 20,
    folder: State = None,
) -> None:
    """Open sessions, the most recently active first."""
    _print(_place(folder, settings).inspect().sessions(site, top))


@state.command()
@flags.configured(flags.REDIS)
def pages(
    settings: "Settings",
    page: Annotated[str | None, typer.Argument(metavar="PAGE", help="Only this page.")] = None,
    site: Only = None,
    top: Most = 20,
    folder: State = None,
) -> None:
    """Transition counts and leave rates of the busiest pages."""
    rows = list(_place(folder, settings).inspect().pages(site, page, top))
    if page and not rows:
        raise PagecastError(f"the model has no page {page!r}")
    _print(rows)


@state.command()
@flags.configured(flags.KAFKA, flags.REDIS)
def export(
    settings: "Settings",
    file: File,
    folder: State = None,
) -> None:
    """Save the whole state in a file. Nothing has to be stopped."""
    _place(folder, settings).export().write(file)
    log.info("Wrote %s.", file)


@state.command("import")
@flags.configured(flags.KAFKA, flags.REDIS)
def import_(
    settings: "Settings",
    file: File,
    replace: Annotated[bool, typer.Option("--replace", help="Discard the present state.")] = False,
    folder: State = None,
) -> None:
    """Go on from a file that `export` or `build` wrote."""
    from pagecast.state.archive import Archive

    _place(folder, settings).restore(Archive.read(file), replace)
    log.info("Imported %s.", file)


@state.command()
@flags.configured(*flags.INPUT)
def build(
    settings: "Settings",
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where the state goes.")],
    logs: options.Logs = None,
    uploads: options.Uploads = None,
    traffic: options.Traffic = None,
) -> None:
    """Learn from old logs, and write a state for `import`."""
    from pagecast.agents.advice import describe
    from pagecast.cli.progress import progress
    from pagecast.engine.messages import Arrival
    from pagecast.engine.pipeline import Pipeline
    from pagecast.ingest.files.history import read_history
    from pagecast.state.archive import Archive

    inputs = options.inputs(logs, uploads, traffic)
    pipeline = Pipeline()
    Archive.check_target(out)
    with progress("Learning") as report:
        for batch in read_history(*inputs, settings, report):
            pipeline.handle(Arrival(batch), settings)
    Archive.of(pipeline).write(out)
    describe(pipeline.summary())


@state.command()
@flags.configured(flags.KAFKA, flags.REDIS)
def reset(
    settings: "Settings",
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Discard a cluster's state. Workers then start at the topic's beginning."""
    from pagecast.cluster.places import Cluster
    from pagecast.engine.pipeline import Pipeline
    from pagecast.state.archive import Archive

    if not yes:
        typer.confirm(
            f"Discard all that {settings.cluster.name} has learned?", abort=True, err=True
        )
    Cluster(settings).restore(Archive.of(Pipeline()), replace=True)
    log.info("The state is empty.")


@state.command()
@flags.configured(flags.KAFKA, flags.REDIS)
def skip_lost(settings: "Settings") -> None:
    """Go on without the input that Kafka deleted before it was read."""
    from pagecast.cluster.places import Cluster

    skipped = Cluster(settings).skip_lost()
    for partition, offsets in skipped.items():
        log.info("Partition %d: moved by %+d offsets.", partition, offsets)
    if not skipped:
        log.info("Nothing is lost.")


def _place(folder: Path | None, settings: "Settings") -> "Folder | Cluster":
    from pagecast.cluster.places import Cluster, Folder

    if folder is not None:
        return Folder(folder, settings)
    if settings.cluster.redis is None:
        raise PagecastError("say where the state is: --state DIR, or --redis URL")
    return Cluster(settings)


def _print(rows: Iterable[object]) -> None:
    import msgspec

    sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(rows))

"""`pagecast state`."""

import logging
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pagecast.cli import options
from pagecast.errors import PagecastError

if TYPE_CHECKING:
    from pagecast.cluster.places import Cluster, Folder

log = logging.getLogger(__name__)

state = typer.Typer(help="Look at saved state, or move it.", no_args_is_help=True)

State = Annotated[
    Path | None, typer.Option("--state", metavar="DIR", help="Of `run`, instead of a cluster's.")
]
File = Annotated[Path, typer.Argument(metavar="FILE")]
Only = Annotated[str | None, typer.Option("--site", metavar="NAME", help="Only this site.")]
Most = Annotated[int, typer.Option("--top", metavar="N", min=1, help="How many.")]


@state.command()
def show(folder: State = None, redis: options.Redis = None, config: options.Config = None) -> None:
    """What has been counted, and which worker holds what."""
    import msgspec

    overview = _place(folder, None, redis, config).inspect().overview()
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(overview)) + b"\n")


@state.command()
def sessions(
    site: Only = None,
    top: Most = 20,
    folder: State = None,
    redis: options.Redis = None,
    config: options.Config = None,
) -> None:
    """Open sessions, the most recently active first."""
    _print(_place(folder, None, redis, config).inspect().sessions(site, top))


@state.command()
def pages(
    page: Annotated[str | None, typer.Argument(help="Only this page.")] = None,
    site: Only = None,
    top: Most = 20,
    folder: State = None,
    redis: options.Redis = None,
    config: options.Config = None,
) -> None:
    """Transition counts and leave rates of the busiest pages."""
    rows = list(_place(folder, None, redis, config).inspect().pages(site, page, top))
    if page and not rows:
        raise PagecastError(f"the model has no page {page!r}")
    _print(rows)


@state.command()
def export(
    file: File,
    folder: State = None,
    kafka: options.Kafka = None,
    redis: options.Redis = None,
    config: options.Config = None,
) -> None:
    """Save the whole state in a file. Nothing has to be stopped."""
    _place(folder, kafka, redis, config).export().write(file)
    log.info("Wrote %s.", file)


@state.command("import")
def import_(
    file: File,
    replace: Annotated[bool, typer.Option("--replace", help="Discard the present state.")] = False,
    folder: State = None,
    kafka: options.Kafka = None,
    redis: options.Redis = None,
    config: options.Config = None,
) -> None:
    """Go on from a file that `export` or `build` wrote."""
    from pagecast.store.archive import Archive

    _place(folder, kafka, redis, config).restore(Archive.read(file), replace)
    log.info("Imported %s.", file)


@state.command()
def build(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where the state goes.")],
    logs: options.Logs = None,
    uploads: options.Uploads = None,
    traffic: options.Traffic = None,
    log_format: options.Format = None,
    site: options.Site = None,
    timezone: options.Timezone = None,
    config: options.Config = None,
) -> None:
    """Learn from old logs, and write a state for `import`."""
    from pagecast.advice import describe
    from pagecast.cli.progress import progress
    from pagecast.engine.messages import Arrival
    from pagecast.engine.pipeline import Pipeline
    from pagecast.ingest.history import read_history
    from pagecast.settings.load import load
    from pagecast.store.archive import Archive

    inputs = options.inputs(logs, uploads, traffic)
    settings, pipeline = load(config, options.input_flags(log_format, site, timezone)), Pipeline()
    Archive.check_target(out)
    with progress("Learning") as report:
        for batch in read_history(*inputs, settings, report):
            pipeline.handle(Arrival(batch), settings)
    Archive.of(pipeline).write(out)
    describe(pipeline.summary())


@state.command()
def reset(
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    kafka: options.Kafka = None,
    redis: options.Redis = None,
    config: options.Config = None,
) -> None:
    """Discard a cluster's state. Workers then start at the topic's beginning."""
    from pagecast.engine.pipeline import Pipeline
    from pagecast.store.archive import Archive

    cluster = _cluster(kafka, redis, config)
    if not yes:
        name = cluster.settings.cluster.name
        typer.confirm(f"Discard all that {name} has learned?", abort=True, err=True)
    cluster.restore(Archive.of(Pipeline()), replace=True)
    log.info("The state is empty.")


@state.command()
def skip_lost(
    kafka: options.Kafka = None, redis: options.Redis = None, config: options.Config = None
) -> None:
    """Go on without the input that Kafka deleted before it was read."""
    skipped = _cluster(kafka, redis, config).skip_lost()
    for partition, offsets in skipped.items():
        log.info("Partition %d: moved by %+d offsets.", partition, offsets)
    if not skipped:
        log.info("Nothing is lost.")


def _place(
    folder: Path | None, kafka: str | None, redis: str | None, config: Path | None
) -> "Folder | Cluster":
    from pagecast.cluster.places import Folder

    cluster = _cluster(kafka, redis, config)
    if folder is not None:
        return Folder(folder, cluster.settings)
    if cluster.settings.cluster.redis is None:
        raise PagecastError("say where the state is: --state DIR, or --redis URL")
    return cluster


def _cluster(kafka: str | None, redis: str | None, config: Path | None) -> "Cluster":
    from pagecast.cluster.places import Cluster
    from pagecast.settings.load import load

    return Cluster(load(config, {"cluster.kafka": kafka, "cluster.redis": redis}))


def _print(rows: Iterable[object]) -> None:
    import msgspec

    sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(rows))

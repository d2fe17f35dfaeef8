"""`pagecast warm`."""

from pathlib import Path
from typing import Annotated

import typer

from pagecast.cli import options
from pagecast.errors import PagecastError


def warm(
    records: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="JSON Lines; - is standard input.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="URL", help="The cache, as https://www.example.org.")
    ] = None,
    server: Annotated[
        str | None, typer.Option("--from", metavar="URL", help="A running `pagecast run`.")
    ] = None,
    kafka: options.Kafka = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print each URL instead of fetching it.")
    ] = False,
    site: Annotated[str | None, typer.Option(metavar="NAME", help="Whose records to use.")] = None,
    ttl: Annotated[
        int | None, typer.Option(metavar="SECONDS", help="The cache's lifetime.  [default: 60]")
    ] = None,
    config: options.Config = None,
) -> None:
    """Fetch the pages of current warm records into a cache.

    Records come from FILE, from --from, or else from the output topic. At the end it prints a
    report as JSON, and fails if warming did not work.
    """
    import asyncio

    import msgspec

    from pagecast.cli.logs import log_to_stderr
    from pagecast.settings.load import load
    from pagecast.warming import sources
    from pagecast.warming.standalone import warm_from

    if sum(source is not None for source in (records, server, kafka)) > 1:
        raise PagecastError("records can come from one place only: FILE, --from or --kafka")
    flags = {"target": target, "dry_run": dry_run or None, "site": site, "ttl_s": ttl}
    dotted = {f"warming.{key}": value for key, value in flags.items()}
    settings = load(config, {**dotted, "cluster.kafka": kafka})
    if settings.warming.target is None and not settings.warming.dry_run:
        raise PagecastError("there is nothing to warm; give --target URL, or try --dry-run")

    if records is not None:
        source = sources.from_file(records)
    elif server is not None:
        token = settings.web.token
        source = sources.from_server(server, token.get_secret_value() if token else None)
    else:
        from pagecast.cluster.output import follow

        source = follow(settings.cluster)

    log_to_stderr(service=records is None)
    report = asyncio.run(warm_from(source, settings, lambda url: print(url, flush=True)))
    if not report.dry_run:
        print(msgspec.json.encode(report).decode())
    if report.verdict == "not_working":
        raise typer.Exit(1)

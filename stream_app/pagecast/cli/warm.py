"""`pagecast warm`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pagecast.cli import flags
from pagecast.errors import PagecastError

if TYPE_CHECKING:
    from pagecast.settings import Settings

WARMING = (
    flags.Flag("target", "URL", "warming.target", "The cache, as https://www.example.org."),
    flags.Flag("dry-run", "", "warming.dry_run", "Print each URL instead of fetching it.", bool),
    flags.Flag("site", "NAME", "warming.site", "Whose records to use."),
    flags.Flag(
        "ttl", "SECONDS", "warming.ttl_s", "A first guess at the lifetime.  [default: 60]", int
    ),
)


@flags.configured(*WARMING, flags.KAFKA)
def warm(
    settings: "Settings",
    records: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="JSON Lines; - is standard input.")
    ] = None,
    server: Annotated[
        str | None, typer.Option("--from", metavar="URL", help="A running `pagecast run`.")
    ] = None,
    now: Annotated[
        bool, typer.Option("--now", help="Warm the likeliest pages once, as after a deploy.")
    ] = False,
    kafka: str | None = None,
) -> None:
    """Fetch the pages of current warm records into a cache.

    Records come from FILE, from --from, or else from the output topic; with --now, also from
    the server at web.port. At the end it prints a report as JSON,
    and fails if warming did not work.
    """
    import asyncio

    import msgspec

    from pagecast.cli.logs import log_to_stderr
    from pagecast.warming import sources
    from pagecast.warming.refill import refill_from
    from pagecast.warming.standalone import warm_from

    if sum(source is not None for source in (records, server, kafka)) > 1:
        raise PagecastError("records can come from one place only: FILE, --from or --kafka")
    if settings.warming.target is None and not settings.warming.dry_run:
        raise PagecastError("there is nothing to warm; give --target URL, or try --dry-run")

    if now and not (records or server or kafka) and settings.web.port:
        server = f"http://127.0.0.1:{settings.web.port}"
    if records is not None:
        source = sources.from_file(records)
    elif server is not None:
        token = settings.web.token
        ask = sources.every_page if now else sources.from_server
        source = ask(server, token.get_secret_value() if token else None)
    elif not settings.cluster.kafka:
        raise PagecastError("say where records come from: FILE, --from URL or --kafka HOST:PORT")
    else:
        from pagecast.cluster.output import follow

        source = sources.first(follow(settings.cluster)) if now else follow(settings.cluster)

    log_to_stderr(service=records is None and not now)
    act = refill_from if now else warm_from
    report = asyncio.run(act(source, settings, lambda url: print(url, flush=True)))
    if not report.dry_run:
        print(msgspec.json.encode(report).decode())
    if report.verdict == "not_working":
        raise typer.Exit(1)

"""What `backtest` and `analyze` share: findings to the terminal or as JSON, and to a report."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Protocol

import typer

from pagecast.errors import PagecastError
from pagecast.report.blocks import Chapter

log = logging.getLogger(__name__)

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, not tables.")]
Report = Annotated[
    Path | None,
    typer.Option("--report", metavar="FILE", help="Write a report with plots, in HTML."),
]


class Findings(Protocol):
    def results(self) -> object: ...

    def chapters(self) -> list[Chapter]: ...


@contextmanager
def publisher(
    title: str, as_json: bool, report: Path | None, inputs: Iterable[list[Path]]
) -> Iterator[Callable[[Findings], None]]:
    """Opens the report first, so that a wrong path is refused before the work is done."""
    import msgspec

    from pagecast.cli.output import record_file
    from pagecast.report.terminal import print_chapters

    piped = str(report) == "-"
    if piped and as_json:
        raise PagecastError("--json and --report - both use standard output; name a report file")

    with record_file(report, inputs, flag="--report") if report else nullcontext() as file:

        def publish(findings: Findings) -> None:
            if file:
                from pagecast.report.html import render

                file.write(render(title, findings.chapters()))
            if as_json:
                sys.stdout.buffer.write(msgspec.json.encode(findings.results()) + b"\n")
            elif not piped:
                print_chapters(findings.chapters())

        yield publish
    if report and not piped:
        log.info(f"The report is in {report}.")

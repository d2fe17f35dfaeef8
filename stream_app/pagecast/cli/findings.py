"""What `backtest` and `analyze` share: findings to the terminal or as JSON, and to a report."""

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Protocol

import typer

from pagecast.errors import PagecastError
from pagecast.report.blocks import Chapter, Text

log = logging.getLogger(__name__)

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, not tables.")]
Report = Annotated[
    Path | None,
    typer.Option("--report", metavar="FILE", help="Write a report with plots, in HTML."),
]


class _Warnings(logging.Handler):
    """Keeps what the terminal is warned of, for those who see only the report."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.texts: list[Text] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.texts.append(Text(record.getMessage(), warning=True))


class Findings(Protocol):
    def results(self) -> object: ...

    def chapters(self) -> list[Chapter]: ...


@contextmanager
def publisher(
    title: str, as_json: bool, report: Path | None, inputs: Sequence[list[Path]]
) -> Iterator[Callable[[Findings], None]]:
    """Opens the report first, so that a wrong path is refused before the work is done."""
    import msgspec

    from pagecast.cli.output import record_file
    from pagecast.report.terminal import print_chapters

    piped = str(report) == "-"
    if piped and as_json:
        raise PagecastError("--json and --report - both use standard output; name a report file")

    warnings, logger = _Warnings(), logging.getLogger("pagecast")
    names = ", ".join(path.name for group in inputs for path in group)
    with record_file(report, inputs, flag="--report") if report else nullcontext() as file:

        def publish(findings: Findings) -> None:
            if file:
                from pagecast.report.html import render

                first, *rest = findings.chapters()
                opening = [Text(f"Read from {names}."), *warnings.texts, *first.blocks]
                file.write(render(title, [Chapter(first.title, opening), *rest]))
            if as_json:
                sys.stdout.buffer.write(msgspec.json.encode(findings.results()) + b"\n")
            elif not piped:
                print_chapters(findings.chapters())

        logger.addHandler(warnings)
        try:
            yield publish
        finally:
            logger.removeHandler(warnings)
    if report and not piped:
        log.info(f"The report is in {report}.")

"""`pagecast parse`."""

from pathlib import Path
from typing import TYPE_CHECKING

from pagecast.cli import flags, options

if TYPE_CHECKING:
    from pagecast.settings import Settings


@flags.configured(*flags.INPUT)
def parse(
    settings: "Settings",
    logs: options.Logs = None,
) -> None:
    """Print each page view as a JSON event, then a summary.

    Shows what pagecast makes of a log. Visitors and times are printed as they were logged.
    """
    from pagecast.agents.advice import describe
    from pagecast.cli.output import record_file
    from pagecast.ingest.files.history import read_history
    from pagecast.ingest.formats.native import to_json
    from pagecast.ingest.views import ViewFinder
    from pagecast.records import to_json_lines

    inputs = options.inputs(logs, None, None)
    finder = ViewFinder()
    with record_file(Path("-"), inputs) as file:
        for batch in read_history(*inputs, settings):
            file.write(b"\n".join([*to_json(finder.find(batch)), b""]))
        summary = finder.summary(settings.forecast.session_timeout_s)
        file.write(to_json_lines([summary]))
    describe(summary)

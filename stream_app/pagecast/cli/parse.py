"""`pagecast parse`."""

from pathlib import Path

from pagecast.cli import options


def parse(
    logs: options.Logs = None,
    log_format: options.Format = None,
    site: options.Site = None,
    timezone: options.Timezone = None,
    config: options.Config = None,
) -> None:
    """Print each page view as a JSON event, then a summary.

    Shows what pagecast makes of a log. Visitors and times are printed as they were logged.
    """
    from pagecast.advice import describe
    from pagecast.cli.output import record_file
    from pagecast.ingest.history import read_history
    from pagecast.ingest.native import to_json
    from pagecast.ingest.views import ViewFinder
    from pagecast.records import to_json_lines
    from pagecast.settings.load import load

    inputs = options.inputs(logs, None, None)
    settings = load(config, options.input_flags(log_format, site, timezone))
    finder = ViewFinder()
    with record_file(Path("-"), inputs) as file:
        for batch in read_history(*inputs, settings):
            file.write(b"\n".join([*to_json(finder.find(batch)), b""]))
        summary = finder.summary(settings.forecast.session_timeout_s)
        file.write(to_json_lines([summary]))
    describe(summary)

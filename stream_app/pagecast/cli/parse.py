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

    Shows what pagecast makes of a log. Visitors are printed as they were logged.
    """
    from pagecast.cli.output import describe, record_file
    from pagecast.events import Batch, Events
    from pagecast.ingest.history import read_history
    from pagecast.ingest.native import to_json
    from pagecast.ingest.views import ViewFinder
    from pagecast.records import to_json_lines
    from pagecast.settings.load import load

    inputs = options.inputs(logs, None, None)
    flags = options.input_flags(log_format, site, timezone)
    settings = load(config, flags | {"forecast.emit": (), "forecast.learn_next_page": False})
    finder = ViewFinder(settings)
    with record_file(Path("-"), inputs) as file:

        def write(views: Events) -> None:
            file.write(b"\n".join([*to_json(views), b""]))

        for batch in read_history(*inputs, settings):
            write(finder.find(batch))
        write(finder.find(Batch.of(), ended=True))
        summary = finder.pipeline.summary()
        file.write(to_json_lines([summary]))
    describe(summary)

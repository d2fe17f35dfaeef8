"""`pagecast backtest`."""

from typing import Annotated

import typer

from pagecast.cli import findings, options


def backtest(
    logs: options.Logs = None,
    uploads: options.Uploads = None,
    traffic: options.Traffic = None,
    as_json: findings.Json = False,
    report: findings.Report = None,
    baselines: Annotated[
        str | None,
        typer.Option(
            metavar="NAMES", help="Such as moving_average,markov; or none.  [default: all]"
        ),
    ] = None,
    spike_above: options.SpikeAbove = None,
    log_format: options.Format = None,
    site: options.Site = None,
    timezone: options.Timezone = None,
    config: options.Config = None,
) -> None:
    """Score the forecasts, and simpler ones, on your own history."""
    from pagecast.backtest.baselines import choose
    from pagecast.backtest.outcome import Backtest
    from pagecast.cli.output import describe
    from pagecast.cli.progress import progress
    from pagecast.ingest.history import read_history
    from pagecast.settings.load import load

    inputs, chosen = options.inputs(logs, uploads, traffic), choose(baselines)
    flags = options.input_flags(log_format, site, timezone)
    settings = load(config, flags | {"series.spike_above": spike_above})
    with findings.publisher("pagecast backtest", as_json, report, inputs) as publish:
        with progress("Backtesting") as advance:
            batches = read_history(*inputs, settings, advance)
            outcome = Backtest.of(batches, chosen, settings, views=bool(logs))
        describe(outcome.summary)
        publish(outcome)

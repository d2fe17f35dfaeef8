"""`pagecast backtest`."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated

import typer

from pagecast.cli import findings, flags, options
from pagecast.errors import PagecastError

if TYPE_CHECKING:
    from pagecast.settings import Settings


@flags.configured(flags.SPIKE_ABOVE, *flags.INPUT, *flags.PROMETHEUS)
def backtest(
    settings: "Settings",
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
    only: Annotated[
        str | None,
        typer.Option(
            metavar="PARTS",
            help="Of visits, next_page, warming, prefetch, traffic, scaling, uploads, alerts.",
        ),
    ] = None,
) -> None:
    """Score the forecasts, and simpler ones, on your own history."""
    from pagecast.agents.advice import describe
    from pagecast.analysis import has_extra, require_extra
    from pagecast.backtest.baselines import BASELINES
    from pagecast.backtest.outcome import SECTIONS, Backtest
    from pagecast.cli.progress import progress

    inputs = options.inputs(logs, uploads, traffic, optional=bool(settings.prometheus.url))
    keys = _chosen("--only", only, SECTIONS)
    if not (only or logs):
        of_traffic = {"traffic", "scaling"} if traffic or settings.prometheus.url else set()
        keys &= {"alerts", "uploads" if uploads else "", *of_traffic}
    rivals = frozenset() if baselines == "none" else _chosen("--baselines", baselines, BASELINES)
    if baselines and "calzarossa" in rivals:
        require_extra("the calzarossa baseline")
    elif not has_extra():
        rivals -= {"calzarossa"}
    with findings.publisher("pagecast backtest", as_json, report, inputs) as publish:
        with progress("Backtesting") as advance:
            batches = options.history(inputs, settings, advance)
            outcome = Backtest.of(batches, keys, rivals, settings)
        describe(outcome.summary)
        publish(outcome)


def _chosen(flag: str, text: str | None, choices: Collection[str]) -> frozenset[str]:
    """The names in a list such as `naive,markov`; all the choices if there is none."""
    names = frozenset(flags.names((text or "").lower().replace("-", "_")))
    if unknown := names.difference(choices):
        raise PagecastError(
            f"{flag}: {min(unknown)!r} is unknown; choose from {', '.join(choices)}"
        )
    return names or frozenset(choices)

"""The `errors` rule: an unusual share of requests is answered with a 5xx status."""

from collections.abc import Iterator

import numpy as np

from pagecast.engine.alerts.assessment import Assessment, Verdict, next_step
from pagecast.engine.alerts.ledger import Ledger
from pagecast.engine.outputs.protocol import Span
from pagecast.settings import Settings
from pagecast_models.core.arrays import Floats
from pagecast_models.core.averages import known
from pagecast_models.core.units import DAY_S, WINDOW_S
from pagecast_models.series.traffic.levels import STEP, STEP_S

FAILING_MINUTES = 3  # of the last five; a scanner's burst of errors is over sooner
NEVER_USUAL = 0.5  # a share above this fires whatever the site's past


def is_near(span: Span, settings: Settings) -> bool:
    return span.last("errors") > 0


def assess(span: Span, alerts: Ledger, settings: Settings) -> Iterator[Assessment]:
    """The forecast is the present share of errors, of the traffic forecast."""
    firing, limits = alerts.find("errors"), settings.alerts.errors
    if span.in_outage or not (firing or is_near(span, settings)):
        return
    errors, requests = _counts(span, span.end - STEP_S, span.end)
    if not firing and (errors.sum() < limits.floor or np.count_nonzero(errors) < FAILING_MINUTES):
        return
    began = (int(firing.since.timestamp()) if firing else span.end) - STEP_S
    usual = _share(*_counts(span, began - DAY_S, began))
    threshold = max(limits.share, min(limits.rise * usual, NEVER_USUAL))
    share, failing = _share(errors[-2:], requests[-2:]), errors > threshold * requests
    verdict = Verdict.CALM
    if failing[-1] and failing.sum() >= FAILING_MINUTES:
        verdict = Verdict.UNDER_WAY
    elif share >= settings.alerts.recover * threshold:
        verdict = Verdict.NEAR
    if not (firing or verdict == Verdict.UNDER_WAY):
        return
    forecast = span.series["traffic"].forecast(settings)
    assert forecast
    yield Assessment(
        verdict=verdict,
        window_s=STEP_S,
        usual=usual * requests.sum(),
        threshold=threshold * requests.sum(),
        seen=errors.sum(),
        current=STEP * errors[-2:].mean(),
        **next_step(forecast, share),
    )


def _counts(span: Span, start: int, end: int) -> list[Floats]:
    """Errors and requests by the minute."""
    histories = (span.series[name].history for name in ("errors", "traffic"))
    return [known(history.counts(start, end, WINDOW_S)) for history in histories]


def _share(errors: Floats, requests: Floats) -> float:
    return float(errors.sum() / max(requests.sum(), 1))

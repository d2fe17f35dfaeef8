"""The `drop` rule: requests still come, but far fewer than just before and than on other days."""

from collections.abc import Iterator

import numpy as np

from pagecast.engine.alerts.assessment import Assessment, Verdict, next_step
from pagecast.engine.alerts.ledger import Ledger
from pagecast.engine.outputs.protocol import Span
from pagecast.settings import Settings
from pagecast_models.core.arrays import Floats
from pagecast_models.core.averages import median
from pagecast_models.core.units import DAY_S, WINDOW_S
from pagecast_models.series.traffic.levels import STEP, STEP_S
from pagecast_models.stats.series import SeriesHistory

# The minutes that a drop must last, and the standard errors that it must come to. Small sites have
# long lulls by chance, so only a very clear drop is believed after a few minutes.
TESTS = ((3, 20), (12, 7))
BEFORE = 30  # minutes: what a drop is compared with
POISSON_NOISE = 0.5  # the standard deviation of the square root of a count
LEAST_RATE = 3  # requests a minute: below it, no drop could pass the tests
LOW_MINUTE = 0.7  # of the recent rate: only such a minute is looked into
RECOVERED = 0.5  # of what is expected
DAYS = 7


def assess(span: Span, alerts: Ledger, settings: Settings) -> Iterator[Assessment]:
    series, firing, share = span.series["traffic"], alerts.find("drop"), settings.alerts.drop.share
    rate, requests = span.outage.rate, sum(span.counts["requests"].values())
    near = rate >= LEAST_RATE and 0 < requests < LOW_MINUTE * rate
    if span.in_outage or span.incomplete or not share or not (firing or near):
        return
    history = series.history
    recent = history.counts(span.end - (BEFORE + TESTS[-1][0]) * WINDOW_S, span.end)
    if firing:
        expected = _expected(history, firing.usual / STEP, TESTS[-1][0])
    else:
        found = (_dropped(history, recent, share, *test) for test in TESTS)
        expected = next(filter(None, found), 0)
    if not expected or not (forecast := series.forecast(settings)):
        return
    current = STEP * float(np.nanmean(recent[-(STEP if firing else TESTS[0][0]) :]))
    verdict = Verdict.UNDER_WAY
    if firing and current >= share * STEP * expected:
        recovered = current >= max(RECOVERED, share) * STEP * expected
        verdict = Verdict.CALM if recovered else Verdict.NEAR
    yield Assessment(
        verdict=verdict,
        window_s=STEP_S,
        usual=STEP * expected,
        threshold=share * STEP * expected,
        seen=current,
        current=current,
        **next_step(forecast),
    )


def _dropped(
    history: SeriesHistory, recent: Floats, share: float, minutes: int, errors: float
) -> float:
    """The requests a minute that were expected, if the last `minutes` were a drop. Otherwise 0."""
    before, since = recent[-minutes - BEFORE : -minutes], recent[-minutes:]
    rate = since.mean()
    # Silence is for the `feed` rule. A gap fails this test too, since it is NaN.
    if not rate < share * before.max() or np.count_nonzero(since[1:]) < 2:
        return 0
    expected = float(np.median(before.reshape(-1, STEP).mean(1)))
    if rate < share * expected:
        expected = _expected(history, expected, minutes)
    noise = max(np.sqrt(np.mean(np.diff(np.sqrt(before)) ** 2) / 2), POISSON_NOISE)
    clear = expected**0.5 - rate**0.5 > errors * noise / minutes**0.5
    return expected if clear and rate < share * expected and since[-1] < RECOVERED * expected else 0


def _expected(history: SeriesHistory, before: float, minutes: int) -> float:
    """The rate `before`, unless the last minutes were lower on most days, or far lower last week.

    So the end of a surge, of a scheduled job or of office hours is no drop.
    """
    ends = range(history.end - DAY_S, history.end - (DAYS + 1) * DAY_S, -DAY_S)
    days = np.array([history.counts(end - minutes * WINDOW_S, end).mean() for end in ends])
    if np.isnan(days).all():  # the quieter part of the last day stands in for them
        steps = history.counts(history.end - DAY_S, history.end, STEP_S)
        return float(np.nanmin([before, np.nanquantile(steps, 0.25) / STEP]))
    return float(np.nanmin([before, median(days), days[-1] / RECOVERED]))

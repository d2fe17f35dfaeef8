"""The `drop` rule: requests still come, but far fewer than just before and than on other days."""

import statistics
from collections.abc import Iterator

import numpy as np

from pagecast.engine.alerts.assessment import Assessment, Verdict, next_step
from pagecast.engine.alerts.ledger import Ledger
from pagecast.engine.outputs.protocol import Span
from pagecast.settings import Settings
from pagecast_models.core.arrays import Floats
from pagecast_models.core.averages import known, median
from pagecast_models.core.units import DAY_S, WINDOW_S
from pagecast_models.series.traffic.levels import STEP, STEP_S
from pagecast_models.stats.series import SeriesHistory

# The minutes that a drop must last, and the standard errors that it must come to. Small sites have
# long lulls by chance, so only a very clear drop is believed after a few minutes.
BRIEF, LONG = 3, 12
TESTS = ((BRIEF, 20), (LONG, 7))
BEFORE = 30  # minutes: what a drop is compared with
POISSON_NOISE = 0.5  # the standard deviation of the square root of a count
LEAST_RATE = 3  # requests a minute: below it, no drop could pass the tests
LOW_MINUTE = 0.7  # of the recent rate: only such a minute is looked into
STRAY_GAPS = 1  # in a deep drop, an empty minute may have been taken for an outage
RECOVERED = 0.5  # of what is expected
DAYS = 7


def is_near(span: Span, settings: Settings) -> bool:
    """The first tests of `_dropped`, against the least noise and the most that is expected."""
    if not _is_low(span):
        return False
    recent = span.recent(BEFORE + LONG)
    for minutes, errors in TESTS:
        rate, before = sum(recent[-minutes:]) / minutes, recent[-minutes - BEFORE : -minutes]
        steps = [sum(before[at : at + STEP]) for at in range(0, BEFORE, STEP)]
        expected = statistics.median(steps) / STEP
        clear = expected**0.5 - rate**0.5 >= errors * POISSON_NOISE / minutes**0.5
        if clear and rate <= settings.alerts.drop.share * expected:
            return True
    return False


def assess(span: Span, alerts: Ledger, settings: Settings) -> Iterator[Assessment]:
    series, firing, share = span.series["traffic"], alerts.find("drop"), settings.alerts.drop.share
    if span.in_outage or span.incomplete or not share or not (firing or _is_low(span)):
        return
    history = series.history
    if firing:
        expected = _expected(history, firing.usual / STEP, LONG)
    else:
        expected = _find(history, share)
        if expected and not _find(series.without_events(settings), share):
            return  # it was planned, or it is the end of a planned event
    if not expected or not (forecast := series.forecast(settings)):
        return
    recent = history.counts(span.end - LONG * WINDOW_S, span.end)
    lasting = (STEP,) if firing else (BRIEF, LONG)
    current = STEP * min(float(np.nanmean(recent[-minutes:])) for minutes in lasting)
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


def _is_low(span: Span) -> bool:
    rate = span.outage.rate
    return rate >= LEAST_RATE and 0 < span.last("requests") < LOW_MINUTE * rate


def _find(history: SeriesHistory, share: float) -> float:
    """What `_dropped` gives for the first of the tests that finds a drop."""
    recent = history.counts(history.end - (BEFORE + LONG) * WINDOW_S, history.end)
    return next(filter(None, (_dropped(history, recent, share, *test) for test in TESTS)), 0)


def _dropped(
    history: SeriesHistory, recent: Floats, share: float, minutes: int, errors: float
) -> float:
    """The requests a minute that were expected, if the last `minutes` were a drop. Otherwise 0."""
    gaps = np.isnan(recent[-minutes:]).sum()
    before, since = recent[-minutes - BEFORE : -minutes], known(recent[-minutes:])
    rate = since.mean()
    # Silence is for the `feed` rule. A gap in `before` fails the first test, since it is NaN.
    if not rate < share * before.max() or np.count_nonzero(since[1:]) < 2 or gaps > STRAY_GAPS:
        return 0
    expected = float(np.median(before.reshape(-1, STEP).mean(1)))
    if rate < share * expected:
        expected = _expected(history, expected, minutes)
    noise = max(np.sqrt(np.mean(np.diff(np.sqrt(before)) ** 2) / 2), POISSON_NOISE)
    clear = expected**0.5 - rate**0.5 > errors * noise / minutes**0.5
    goes_on = max(since[-1], since[-BRIEF:].mean()) < RECOVERED * expected
    return expected if clear and goes_on and rate < share * expected else 0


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

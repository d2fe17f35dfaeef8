"""The `traffic` rule: a step of the traffic forecast is likely to be a spike, or one is here."""

from collections.abc import Iterator
from itertools import pairwise
from math import inf
from statistics import fmean, median

from pagecast.engine.alerts.assessment import LIKELY, Assessment, Verdict, next_step
from pagecast.engine.alerts.ledger import Ledger
from pagecast.engine.outputs.protocol import Span
from pagecast.engine.outputs.series import Series
from pagecast.records import Alert
from pagecast.settings import Settings
from pagecast_models.core.units import DAY_S, HOUR_S, WINDOW_S
from pagecast_models.series.forecast import Forecast
from pagecast_models.series.traffic.levels import STEP, STEP_S
from pagecast_models.stats.series import GAP

RECENT = 15  # minutes
LEARNING = 10  # of those must have been seen, unless the threshold is a capacity
# Making a forecast takes time, so it is read only if traffic has come to a share of the threshold:
# CLOSE in any minute, FAR as a step begins, and NEAR in a minute that is RISING times the rate
# before the last step. What rises more slowly is still below the threshold at the next step.
CLOSE, NEAR, FAR, RISING = 0.8, 0.4, 0.2, 1.3
POSSIBLE = LIKELY / 2  # an open alert is not calm while a spike has this chance
SWELL = 2  # times the usual: traffic that has stayed above it is judged two hours ahead, not one
JUMP = 2  # a minute that is this many times its neighbour may be a blip, or a step to a new level
FALLING = 0.7  # of its peak: a spike that has sunk below it, and will not rise again, is easing
YOUNG_S, HELD_S, HELD_SHARE = 3 * DAY_S, 6 * HOUR_S, 0.5  # see `_calm_below`


def is_near(span: Span, settings: Settings) -> bool:
    series = span.series["traffic"]
    reach, history = _reach(span.end, span.recent(RECENT), settings), series.history
    # After its first day, the threshold changes only with the hour.
    hour = history.hours_end
    if span.end < hour + HOUR_S and hour - history.start > DAY_S:
        return reach >= series.threshold(settings)
    return reach >= STEP * settings.alerts.traffic.threshold(0)


def assess(span: Span, alerts: Ledger, settings: Settings) -> Iterator[Assessment]:
    series, firing = span.series["traffic"], alerts.find("traffic")
    if span.in_outage or (not firing and not span.last("requests")):
        return
    threshold, recent = series.threshold(settings), series.history.last(RECENT)
    counts = [max(count, 0) for count in recent]
    if not firing:
        ready = RECENT - recent.count(GAP) >= LEARNING or _at_capacity(series, settings)
        if not ready or _reach(span.end, counts, settings) < threshold:
            return
    forecast, rates = series.forecast(settings), [STEP * count for count in counts]
    assert forecast
    is_under_way = _is_under_way(rates, threshold)
    if not (firing or is_under_way or forecast.spike_probability.max() >= LIKELY):
        return
    current, ahead = fmean(rates[-2:]), _steps_ahead(forecast, rates)
    chances, likeliest = forecast.spike_probability[:ahead], forecast.median[:ahead].max()
    verdict = Verdict.CALM
    if is_under_way:
        verdict = Verdict.UNDER_WAY
    elif chances.max() >= LIKELY and (firing or not _has_jumped(rates)):
        verdict = Verdict.PREDICTED
    elif firing and (
        chances.max() >= POSSIBLE
        or max(current, forecast.mean[0]) >= _calm_below(series, firing, settings)
    ):
        verdict = Verdict.NEAR
    yield Assessment(
        verdict=verdict,
        window_s=STEP_S,
        usual=min(forecast.usual[0], series.usual_peak()),
        threshold=threshold,
        seen=sum(counts[-STEP:]),
        current=current,
        probability=1 if verdict == Verdict.UNDER_WAY else chances.max(),
        in_s=STEP_S * int((chances >= LIKELY).argmax()) + WINDOW_S,
        falling=firing is not None and max(current, likeliest) < FALLING * firing.peak,
        **next_step(forecast),
    )


def _reach(time: int, counts: list[int], settings: Settings) -> float:
    """The highest threshold that is worth a forecast, given the last minutes' counts."""
    rate = max(sum(counts[-STEP:]), STEP * min(counts[-2:]) / JUMP)
    if time % STEP_S:
        is_rising = (RECENT - STEP) * counts[-1] > RISING * sum(counts[:-STEP])
        return rate / (NEAR if is_rising else CLOSE)
    # From far below, only a user's capacity or a planned event can bring a spike within reach.
    return inf if settings.alerts.traffic.capacity or settings.planned else rate / FAR


def _is_under_way(rates: list[int], threshold: float) -> bool:
    """Two minutes above the threshold; three, if one of the two is most of what was seen.

    Rates are in counts a step, like the threshold.
    """
    lower, higher = sorted(rates[-2:])
    doubtful = higher > JUMP * lower and lower < JUMP * threshold
    return (min(rates[-3:]) if doubtful else lower) > threshold


def _has_jumped(rates: list[int]) -> bool:
    """Just after a jump nothing tells a scheduled rise from a surge, so none is predicted."""
    return any(max(pair) > JUMP * min(pair) for pair in pairwise(rates[-STEP - 1 :]))


def _at_capacity(series: Series, settings: Settings) -> bool:
    """Whether the threshold is the user's capacity. That holds even before anything is usual."""
    capacity = settings.alerts.traffic.capacity
    return capacity is not None and series.threshold(settings) == STEP * capacity


def _steps_ahead(forecast: Forecast, rates: list[int]) -> int:
    """How much of the forecast to go by. Its second hour rests mostly on earlier days."""
    if not forecast.ready:
        return 1
    swell = median(rates) > SWELL * forecast.usual[0]
    return len(forecast.mean) if swell else HOUR_S // STEP_S


def _calm_below(series: Series, firing: Alert, settings: Settings) -> float:
    """In the first days a long spike raises its own threshold, so an alert keeps to its usual.

    It does so only near its peak, since the day's ordinary rise may also pass that usual.
    """
    threshold, history = series.threshold(settings), series.history
    if history.end - history.start < YOUNG_S and history.end - firing.since.timestamp() < HELD_S:
        held = STEP * settings.alerts.traffic.threshold(firing.usual / STEP)
        threshold = min(threshold, max(held, HELD_SHARE * firing.peak))
    return settings.alerts.recover * threshold

"""The `traffic` rule: a step of the traffic forecast is likely to be a spike, or one is here."""

from collections.abc import Iterator

import numpy as np

from pagecast.engine.alerts.assessment import LIKELY, Assessment, Verdict, next_step
from pagecast.engine.alerts.ledger import Ledger
from pagecast.engine.outputs.protocol import Span
from pagecast.engine.outputs.series import Series
from pagecast.settings import Settings
from pagecast_models.core.arrays import Floats
from pagecast_models.core.averages import known
from pagecast_models.core.units import DAY_S, HOUR_S, WINDOW_S
from pagecast_models.series.forecast import Forecast
from pagecast_models.series.traffic.levels import STEP, STEP_S

RECENT = 15  # minutes
LEARNING = 10  # of those must have been seen, unless a capacity is set
# Making a forecast takes time, so it is read only if the last minute came to a share of the
# threshold: the first share every minute, the second at the start of each step.
NEAR, FAR = 0.4, 0.1
SWELL = 2  # times the usual: traffic that has stayed above it is judged two hours ahead, not one
WILD = 2  # a minute above the threshold and this many times its neighbour may be a blip
FALLING = 0.7  # of its peak: a spike that has sunk below it, and is not rising, is easing
YOUNG_S, HELD_S = 3 * DAY_S, 6 * HOUR_S  # see `_is_held`


def assess(span: Span, alerts: Ledger, settings: Settings) -> Iterator[Assessment]:
    series, firing = span.series["traffic"], alerts.find("traffic")
    if span.in_outage or not (firing or _is_near(span, series, settings)):
        return
    recent = series.history.counts(span.end - RECENT * WINDOW_S, span.end)
    learning = np.isfinite(recent).sum() < LEARNING
    if (learning and not firing and not _at_capacity(series, settings)) or not (
        forecast := series.forecast(settings)
    ):
        return
    recent, threshold = known(recent), forecast.threshold
    lower, higher = sorted(STEP * recent[-2:])
    current, seen = (lower + higher) / 2, float(recent[-STEP:].sum())
    chances = forecast.spike_probability[: _steps_ahead(forecast, recent)]
    verdict = Verdict.CALM
    if lower > threshold:
        verdict = Verdict.UNDER_WAY
    elif chances.max() >= LIKELY and higher <= max(threshold, WILD * lower):
        verdict = Verdict.PREDICTED
    elif max(current, forecast.mean[0]) >= settings.alerts.recover * threshold:
        verdict = Verdict.NEAR
    elif firing and _is_held(series, span.end - firing.since.timestamp()):
        held = STEP * settings.alerts.traffic.threshold(firing.usual / STEP)
        verdict = Verdict.NEAR if current >= settings.alerts.recover * held else verdict
    past_peak = firing is not None and max(current, *forecast.median[: len(chances)]) < (
        FALLING * firing.peak
    )
    yield Assessment(
        verdict=verdict,
        window_s=STEP_S,
        usual=min(forecast.usual[0], series.usual_peak()),
        threshold=threshold,
        seen=seen,
        current=current,
        probability=1 if verdict == Verdict.UNDER_WAY else chances.max(),
        in_s=STEP_S * int((chances >= LIKELY).argmax()) + WINDOW_S,
        falling=past_peak,
        **next_step(forecast),
    )


def _is_near(span: Span, series: Series, settings: Settings) -> bool:
    starts_step = span.end % STEP_S == 0
    requests = sum(span.counts["requests"].values()) + span.missing
    if STEP * requests >= (FAR if starts_step else NEAR) * series.threshold(settings):
        return True
    return starts_step and settings.alerts.traffic.capacity is not None


def _at_capacity(series: Series, settings: Settings) -> bool:
    """Whether the threshold is the user's capacity. That holds even before anything is usual."""
    capacity = settings.alerts.traffic.capacity
    return capacity is not None and series.threshold(settings) == STEP * capacity


def _steps_ahead(forecast: Forecast, recent: Floats) -> int:
    """How much of the forecast to go by. Its second hour rests mostly on earlier days."""
    if not forecast.ready:
        return 1
    swell = STEP * np.median(recent) > SWELL * forecast.usual[0]
    return len(forecast.mean) if swell else HOUR_S // STEP_S


def _is_held(series: Series, age_s: float) -> bool:
    """In the first days a long spike raises its own threshold, so the alert keeps its usual."""
    return age_s < HELD_S and series.history.end - series.history.start < YOUNG_S

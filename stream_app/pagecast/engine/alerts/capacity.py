"""The `capacity` rule: in the week ahead, an hour's busiest minute is likely to pass it."""

from collections.abc import Iterator

import numpy as np

from pagecast.engine.alerts.assessment import LIKELY, Assessment, spike_verdict
from pagecast.engine.alerts.ledger import Ledger
from pagecast.engine.outputs.protocol import Span
from pagecast.settings import Settings
from pagecast_models.core.units import HOUR_S, WINDOW_S

LEARNING_HOURS = 48


def assess(span: Span, alerts: Ledger, settings: Settings) -> Iterator[Assessment]:
    """Once an hour. Its numbers are of the busiest minute of the first hour that will pass."""
    series, capacity = span.series["traffic"], settings.alerts.traffic.capacity
    if capacity is None or span.end % HOUR_S or len(series.history.hours) < LEARNING_HOURS:
        return
    if span.in_outage or (week := series.week(settings)) is None or week.peak is None:
        return
    busiest = week.busiest_share
    chances = week.chance_above(capacity / busiest)
    chances[0] = 0  # the `traffic` rule has the hour that is beginning
    at = int(np.argmax(chances >= LIKELY if chances.max() >= LIKELY else chances))
    expected, low = busiest[at] * week.mean[at], busiest[at] * week.low[at]
    yield Assessment(
        verdict=spike_verdict(capacity, 0, expected, chances[at], settings.alerts.recover),
        window_s=WINDOW_S,
        usual=busiest[at] * week.usual[at],
        threshold=capacity,
        seen=span.last("requests"),
        current=span.last("requests"),
        forecast=round(expected, 1),
        low=round(low),
        high=round(week.peak[at], 4),
        probability=chances[at],
        in_s=at * HOUR_S,
    )

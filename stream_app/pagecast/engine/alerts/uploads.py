"""The `uploads` rule: an hour is likely to be a spike as it begins, or has become one."""

from collections.abc import Iterator
from math import inf

from pagecast.engine.alerts.assessment import (
    Assessment,
    Expected,
    Verdict,
    next_step,
    spike_verdict,
)
from pagecast.engine.alerts.ledger import Ledger
from pagecast.engine.outputs.protocol import Span
from pagecast.engine.outputs.series import Series
from pagecast.settings import Settings
from pagecast_models.core.units import HOUR_S, WINDOW_S
from pagecast_models.series.uploads.model import UploadsModel

LEARNING_HOURS = 48


def assess(span: Span, alerts: Ledger, settings: Settings) -> Iterator[Assessment]:
    series, threshold = span.series["uploads"], _threshold(span.series["uploads"], settings)
    last, so_far = _counts(series)
    begins = span.end % HOUR_S == 0 and span.end == series.history.end
    passed = so_far > threshold or _is_news(last, threshold, alerts)
    if threshold == inf or not (passed or begins):
        return
    hour = series.forecast(settings)
    usual = hour.usual[0] if hour else 0
    if passed:
        assert isinstance(series.model, UploadsModel)
        count = so_far if so_far > threshold else last
        revised = series.model.revised(series.history) if so_far > threshold else None
        yield Assessment(
            verdict=Verdict.UNDER_WAY,
            window_s=HOUR_S,
            usual=usual,
            threshold=threshold,
            seen=count,
            current=count,
            **next_step(revised) if revised else Expected(forecast=count, low=0, high=0),
        )
    if begins and hour:
        # An alert stays open for the hour after a spike, so that a run of them is one alert.
        ahead, chance = max(hour.mean[0], last), hour.spike_probability[0]
        yield Assessment(
            verdict=spike_verdict(threshold, 0, ahead, chance, settings.alerts.recover),
            window_s=HOUR_S,
            usual=usual,
            threshold=threshold,
            seen=last if alerts.find("uploads") else 0,
            probability=chance,
            in_s=int(HOUR_S * min(threshold / max(hour.mean[0], 1), 1)),
            **next_step(hour),
        )


def next_due(series: Series, coming: dict[int, int], alerts: Ledger, settings: Settings) -> int:
    """When an alert may next fire or resolve, given the `coming` uploads by minute."""
    history, threshold = series.history, _threshold(series, settings)
    last, so_far = _counts(series)
    if _is_news(max(last, so_far), threshold, alerts):  # uploads were reported late
        return history.end + WINDOW_S
    due = min([history.hours_end + HOUR_S, *(one.expires_at for one in alerts.open.values())])
    for start, count in coming.items():
        if so_far <= threshold < (so_far := so_far + count):
            return min(due, start + WINDOW_S)
    return due


def _threshold(series: Series, settings: Settings) -> float:
    """While the series is being learned, only a threshold that the user gave is trusted."""
    threshold = series.threshold(settings)
    given = threshold in (settings.series.spike_above, settings.alerts.uploads.capacity)
    return threshold if given or len(series.history.hours) >= LEARNING_HOURS else inf


def _counts(series: Series) -> tuple[int, int]:
    """Of the last hour, and of the open one so far."""
    history = series.history
    return max([0, *history.hours[-1:].tolist()]), sum(n for n in history.open if n > 0)


def _is_news(count: int, threshold: float, alerts: Ledger) -> bool:
    firing = alerts.find("uploads")
    return count > threshold and not (firing and firing.phase == "under_way")

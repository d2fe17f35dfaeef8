"""What a rule says of one subject as a span ends."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import TypedDict

from pagecast.records.alerts import Source
from pagecast_models.series.forecast import Forecast

LIKELY = 0.5  # an alert fires when passing its threshold is at least this probable


class Verdict(IntEnum):
    """The gap between firing and calm is the hysteresis that keeps an alert from flapping."""

    CALM = 0  # an open alert resolves after the rule's calm time of this
    NEAR = 1  # no alert fires, but an open one stays open
    PREDICTED = 2
    UNDER_WAY = 3


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """All counts are over `window_s`. The fields are those of the `alert` record."""

    verdict: Verdict
    window_s: int
    usual: float
    threshold: float = 0
    seen: float = 0  # in the last window, for the alert's `peak`
    current: float = 0
    forecast: float = 0
    low: float = 0
    high: float = 0
    probability: float = 1
    in_s: int = 0  # until the threshold is expected to be passed
    falling: bool = False  # the threshold is still passed, but the worst is over
    page: str | None = None
    sources: list[Source] = field(default_factory=list)


class Expected(TypedDict):
    forecast: float
    low: float
    high: float


def next_step(forecast: Forecast, share: float = 1) -> Expected:
    """A share of the forecast's first step, rounded as in its record."""
    mean, low, high = (share * one.item(0) for one in (forecast.mean, forecast.low, forecast.high))
    return {"forecast": round(1000 * mean) / 1000, "low": round(low, 4), "high": round(high, 4)}


def spike_verdict(
    threshold: float, current: float, forecast: float, probability: float, recover: float
) -> Verdict:
    """For a count that may be too high. `probability` is that of passing `threshold`."""
    if probability >= LIKELY:
        return Verdict.UNDER_WAY if current > threshold else Verdict.PREDICTED
    return Verdict.NEAR if max(current, forecast) >= recover * threshold else Verdict.CALM

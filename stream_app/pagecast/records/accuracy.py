"""How good the recent forecasts turned out to be."""

import msgspec

from pagecast.records.base import Record


class Score(msgspec.Struct, frozen=True):
    """One forecast's recent error beside a baseline's. Lower is better."""

    forecast: str  # visits, traffic or uploads
    horizon_s: int
    measure: str  # deviance (Poisson, a page) or rmse
    error: float
    baseline: str  # the best of those tried
    baseline_error: float
    coverage: float  # the share of outcomes inside the 90% interval
    scored: int  # forecasts so far; the latest weigh most


class Accuracy(Record, tag="accuracy", frozen=True):
    scores: list[Score]

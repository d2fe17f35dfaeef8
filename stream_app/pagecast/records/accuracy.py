"""How good the recent forecasts turned out to be."""

import msgspec

from pagecast.records.base import Record


class Score(msgspec.Struct, frozen=True):
    """One forecast's recent error beside a baseline's. Lower is better."""

    forecast: str  # visits, traffic or uploads
    horizon_s: int
    measure: str
    error: float
    baseline: str
    baseline_error: float
    coverage: float  # the share of outcomes inside the 90% interval
    scored: int


class Accuracy(Record, tag="accuracy", frozen=True):
    scores: list[Score]

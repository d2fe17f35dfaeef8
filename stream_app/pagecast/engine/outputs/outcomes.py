"""Pair forecasts with what then happened, for the live scores and the backtest alike.

An outage is recognised only after some minutes of silence. So an outcome that ends in silence
is held back until a request shows that the feed was alive.
"""

from dataclasses import dataclass, field
from math import nan

import numpy as np

from pagecast.engine.messages import Windows
from pagecast.records.series import SeriesRecord, Traffic
from pagecast_models.core.arrays import Floats, Ids, Ints
from pagecast_models.core.units import WINDOW_S


def views_by_page(window: Windows | None) -> tuple[Ids, Ints]:
    """Of one window."""
    if window is None:
        return np.zeros(0, np.uint64), np.zeros(0, np.int64)
    return window.tally.pages, window.tally.views


def heard_until(counts: dict[int, int]) -> int:
    """The end of the last minute that counted anything, or 0."""
    return next((start + WINDOW_S for start, count in reversed(counts.items()) if count), 0)


@dataclass
class VisitTrial:
    """One forecast of some pages' views, and those of its rivals."""

    time: int
    horizon_s: int
    pages: Ids
    mean: Floats
    low: Floats
    high: Floats
    rivals: Floats  # [baseline, page]
    actual: Floats


@dataclass
class VisitTrials:
    open: list[VisitTrial] = field(default_factory=list)

    def advance(
        self, end: int, requests: int, windows: Windows | None, in_outage: bool
    ) -> list[VisitTrial]:
        """Count the windows up to `end`, where any requests end. Returns the trials now decided."""
        if in_outage:
            self.open = []
        if not requests:
            return []
        for trial in self.open if windows else ():
            assert windows
            order = trial.pages.argsort()
            span = trial.time, trial.time + trial.horizon_s
            trial.actual[order] += windows.tally.views_of(trial.pages[order], *span)
        decided = [trial for trial in self.open if trial.time + trial.horizon_s <= end]
        self.open = [trial for trial in self.open if trial.time + trial.horizon_s > end]
        return decided


@dataclass
class StepTrial:
    """One step of a series, and the forecast that was made as it began."""

    time: int
    step_s: int
    state: str
    spike_threshold: float
    steps: list[tuple[float, float, float, float]]  # mean, low, high, spike probability; by lead
    actual: float = 0  # NaN in an outage


@dataclass
class StepTrials:
    leads: tuple[int, ...]  # steps ahead, from 1
    traffic: bool = False
    open: list[StepTrial] = field(default_factory=list)

    def advance(
        self, counts: dict[int, int], end: int, in_outage: bool, records: list[SeriesRecord]
    ) -> list[StepTrial]:
        """Count the minutes up to `end`, and return the steps that are decided, in order."""
        for record in records:
            self.traffic = isinstance(record, Traffic)
            chosen = [record.steps[lead - 1] for lead in self.leads if lead <= len(record.steps)]
            steps = [(s.mean, s.low, s.high, s.spike_probability) for s in chosen]
            time = int(record.time.timestamp())
            self.open.append(
                StepTrial(time, record.step_s, record.state, record.spike_threshold, steps)
            )

        self.count(counts)
        if in_outage:
            for trial in self.open:
                trial.actual = nan if trial.time < end else 0
        elif self.traffic:
            end = heard_until(counts)
        decided = [trial for trial in self.open if trial.time + trial.step_s <= end]
        del self.open[: len(decided)]
        return decided

    def count(self, counts: dict[int, int]) -> None:
        """Add minutes, in ascending order, to the open steps that they fall in."""
        at = len(self.open) - 1
        for minute, count in reversed(counts.items()):
            while at >= 0 and self.open[at].time > minute:
                at -= 1
            if at >= 0 and minute < self.open[at].time + self.open[at].step_s:
                self.open[at].actual += count

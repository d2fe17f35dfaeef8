"""Minute counts in, a forecast at each step boundary out."""

from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache

import numpy as np
from msgspec.structs import replace

from pagecast.engine.outputs.protocol import Span
from pagecast.records import Record
from pagecast.records.base import State, header, moment
from pagecast.records.series import Step, Traffic, Uploads, UploadsRevision
from pagecast.settings import Settings
from pagecast.settings.series import SeriesSettings, public_holidays
from pagecast_models.core.arrays import Floats
from pagecast_models.core.units import DAY_S, WINDOW_S
from pagecast_models.series.calendar import Calendar
from pagecast_models.series.model import SeriesModel
from pagecast_models.series.outlook import Outlook

STEP_S = {"uploads": 3600, "traffic": 300}
DORMANT_AFTER_S = {"uploads": 90 * DAY_S, "traffic": 2 * DAY_S}
REVISE_EVERY_S = 300


@dataclass
class Series:
    """A long silence makes it dormant: it writes nothing and does no work until the next row."""

    kind: str  # "uploads" or "traffic"
    model: SeriesModel | None = None
    outlook: Outlook | None = None  # from the start of the open step
    latest: Uploads | Traffic | None = None
    time: int = 0  # everything before it has been taken
    dormant_at: int = 0
    minutes: dict[int, int] = field(default_factory=dict)  # the open step's counts
    missed: int = 0  # its minutes that were not seen
    updates: int = 0  # in it
    in_outage: bool = False
    revised_at: int = 0

    def is_needed(self, settings: Settings) -> bool:
        return self.kind == "uploads" or bool(settings.forecast.emit & {"traffic", "accuracy"})

    def advance(self, span: Span, settings: Settings) -> list[Record]:
        """Take the span's minutes. Their counts are in ascending order, and an absent one is 0."""
        site, end, in_outage = span.site, span.end, span.in_outage
        counts, updates = span.counts.events, span.counts.updates
        span.series[self.kind] = self
        records: list[Record] = []
        for minute in sorted(counts.keys() | updates.keys()) if updates else counts:
            records += self._pass(site, minute, in_outage, settings)
            count = counts.get(minute, 0)
            if self.model is None or minute >= self.dormant_at:
                self._wake(minute)
            elif count or self.kind == "uploads":  # traffic has a row for every silent minute
                self.dormant_at = minute + DORMANT_AFTER_S[self.kind]
            if count:
                self.minutes[minute] = count
            self.updates += updates.get(minute, 0)
        records += self._pass(site, end, in_outage, settings)
        if span.live and "uploads_revision" in settings.forecast.emit:
            records += self._revise(site, any(counts.values()))
        return records

    def _wake(self, minute: int) -> None:
        step_s = STEP_S[self.kind]
        start = minute // step_s * step_s
        if self.model is None:
            self.model = SeriesModel.starting(start, step_s)
        if start > self.model.history.end:
            self.model.jump((start - self.model.history.end) // step_s)
            self.outlook, self.minutes, self.updates = None, {}, 0
        self.missed = (minute - start) // WINDOW_S
        self.time, self.dormant_at = minute, minute + DORMANT_AFTER_S[self.kind]

    def _pass(self, site: str, until: int, in_outage: bool, settings: Settings) -> list[Record]:
        """Move time on, and close each step that ends on the way."""
        records: list[Record] = []
        until = min(until, self.dormant_at)
        while self.model is not None and self.time < until:
            boundary = self.model.history.end + STEP_S[self.kind]
            reached = min(until, boundary)
            self.missed += in_outage * (reached - self.time) // WINDOW_S
            self.time, self.in_outage = reached, in_outage
            if reached == boundary:
                records += self._close(site, self.model, settings)
        return records

    def _close(self, site: str, model: SeriesModel, settings: Settings) -> list[Record]:
        minutes = self._so_far(model)
        if self.missed:
            model.skip(
                guess=float(minutes.sum()) * len(minutes) / max(len(minutes) - self.missed, 1)
            )
        else:
            model.learn(minutes)
        updates, self.minutes, self.missed, self.updates = self.updates, {}, 0, 0

        calendar = Calendar(settings.timezone, _holidays(settings.series, moment(self.time).year))
        threshold = settings.series.spike_above if self.kind == "uploads" else None
        self.outlook = model.forecast(calendar, threshold)
        self.revised_at = self.time
        if settings.forecast.emit.isdisjoint((self.kind, "alert", "accuracy")):
            self.latest = None
            return []
        record = (Uploads if self.kind == "uploads" else Traffic)(
            **header(self.kind, site, self.time),
            state=self._state(model),
            step_s=STEP_S[self.kind],
            spike_threshold=self.outlook.threshold,
            steps=_steps(self.outlook),
            periods_s=model.periods.found_s,
            spike_shape=model.spikes.shape(STEP_S[self.kind]),
        )
        self.latest = replace(record, updates=updates) if updates else record
        return [self.latest]

    def _revise(self, site: str, arrived: bool) -> list[Record]:
        model, waited_s = self.model, self.time - self.revised_at
        if model is None or self.outlook is None or self.kind != "uploads":
            return []
        if not waited_s or (waited_s < REVISE_EVERY_S and not arrived):
            return []
        self.revised_at, minutes = self.time, self._so_far(model)
        so_far, elapsed = int(minutes.sum()), model.arrivals.elapsed(model.history.end, minutes)
        return [
            UploadsRevision(
                **header("uploads_revision", site, self.time),
                state=self._state(model),
                step_s=STEP_S[self.kind],
                so_far=so_far,
                step=_steps(self.outlook.revised(so_far, elapsed))[0],
            )
        ]

    def _so_far(self, model: SeriesModel) -> Floats:
        """The count of each minute that has passed in the open step."""
        minutes = range(model.history.end, self.time, WINDOW_S)
        return np.array([self.minutes.get(minute, 0) for minute in minutes], float)

    def _state(self, model: SeriesModel) -> State:
        return "stale" if self.in_outage else "ready" if model.ready else "learning"


def _steps(outlook: Outlook) -> list[Step]:
    mean, usual, spike = np.round([outlook.mean, outlook.usual, outlook.spike], 3)
    trend = np.full(len(mean), round(outlook.trend, 3))
    parts = (usual, trend, usual - trend, mean - usual - spike, spike)
    columns = np.round([mean, outlook.low, outlook.high, outlook.spike_probability, *parts], 4)
    return [Step(*row) for row in (columns.T + 0.0).tolist()]  # adding 0 turns -0.0 into 0.0


@lru_cache(maxsize=8)
def _holidays(settings: SeriesSettings, year: int) -> frozenset[int]:
    """Those around `year`, as days since 1970."""
    dates = set(settings.holidays)
    if settings.country:
        dates |= public_holidays(settings.country, [year - 1, year, year + 1])
    return frozenset((day - date(1970, 1, 1)).days for day in dates)

"""A series of counts: its history, its model, and the times at which its records fall due."""

from dataclasses import dataclass, field
from datetime import date, tzinfo
from functools import lru_cache

from pagecast.engine.messages import NEVER, Counts
from pagecast.engine.outputs.ahead import Ahead, next_multiple
from pagecast.engine.outputs.planned import Plan
from pagecast.engine.outputs.protocol import Span
from pagecast.engine.outputs.series_table import SERIES, SeriesModel, Writer
from pagecast.records import Record
from pagecast.records.base import moment
from pagecast.records.series import Traffic, Uploads
from pagecast.settings import Settings
from pagecast.settings.series import SeriesSettings, public_holidays
from pagecast.support.copying import copy
from pagecast_models.core.arrays import Floats
from pagecast_models.core.calendar import Calendar
from pagecast_models.core.units import DAY_S, HOUR_S, WINDOW_S
from pagecast_models.series.forecast import STEPS, Forecast
from pagecast_models.series.planned import Effects
from pagecast_models.series.traffic.basis import READY_HOURS
from pagecast_models.series.traffic.levels import STEP_S
from pagecast_models.series.traffic.model import TrafficModel
from pagecast_models.series.traffic.read_ahead import ReadAhead
from pagecast_models.stats import usual
from pagecast_models.stats.series import GAP, SeriesHistory


@dataclass
class Series:
    """The history is always kept. The model runs only when a forecast is read."""

    name: str  # its row in SERIES
    # Observed:
    history: SeriesHistory = field(default_factory=SeriesHistory)
    dormant_at: int = 0  # from then on it writes nothing and does no work, until its next count
    updates: dict[int, int] = field(default_factory=dict)  # of pages, by the hour; the last two
    # Learned or written. Without them it carries on from the history.
    model: SeriesModel | None = None
    latest: Uploads | Traffic | None = None
    revised_at: int = 0

    def __post_init__(self) -> None:
        self._forecast: Forecast | None = None
        self._week: Forecast | None = None
        self._forecast_at = self._week_at = 0  # when they were made
        self._threshold: tuple[object, float] = None, 0  # the last: what it rests on, and itself
        self._read_ahead = ReadAhead()
        self.site = ""  # its owner sets it, for the planned events of that site
        self._plan, self._effects = Plan(), Effects()
        self._usual: dict[int, tuple[int, float]] = {}  # by the hours ahead: as of when, and what

    @property
    def is_ready(self) -> bool:
        """Whether enough has been seen to trust its forecast, which need not have been made."""
        if SERIES[self.name].model is TrafficModel:
            return bool((self.history.hours != GAP).sum() >= READY_HOURS)
        return self.latest is not None and self.latest.state == "ready"

    def is_needed(self, settings: Settings) -> bool:
        return True

    def due_at(self, ahead: Ahead, settings: Settings) -> int:
        return NEVER  # it stops for its own records within a span

    def advance(self, span: Span, settings: Settings) -> list[Record]:
        """Take the span's minutes. Their counts are in ascending order, and an absent one is 0."""
        row, history = SERIES[self.name], self.history
        span.series[self.name] = self
        writers = _wanted(self.name, settings.forecast.emit)
        counts, updates, rows = span.counts[row.count], span.counts["updates"], span.counts.events
        if row.model is None and history.end and not span.in_outage:
            self.dormant_at = max(self.dormant_at, span.end)
            rows = counts  # it has no records to stop for
        if span.in_outage and not history.in_gap:
            history.erase_silence()
            self._changed(history.start, 0)

        records: list[Record] = []
        for minute in sorted(rows.keys() | updates.keys()) if updates else rows:
            if minute > history.end:
                self._pass_silence(minute, writers, span, settings, records)
            # A minute of requests may have a row though it is empty.
            if minute >= self.dormant_at or rows.get(minute) or row.stream == "uploads":
                self.dormant_at = minute + row.dormant_after_s
            if minute in updates:
                hour = minute // HOUR_S * HOUR_S
                self.updates = {h: n for h, n in self.updates.items() if h >= hour - HOUR_S}
                self.updates[hour] = self.updates.get(hour, 0) + updates[minute]
            count = counts.get(minute, 0) + span.missing * (row.count == "requests")
            history.add(minute, GAP if span.in_outage else count)
            self._write(writers, span, settings, records)
        if span.end > history.end:
            self._pass_silence(span.end, writers, span, settings, records)
        for writer in writers:
            if writer.every_s is None and (record := writer.write(self, span, settings)):
                records.append(record)
        return records

    def amend(self, counts: Counts) -> None:
        """Add the counts that came late to their own minutes."""
        for minute, count in counts[SERIES[self.name].count].items():
            self.history.amend(minute, count)
            self._changed(minute, count)
            self.revised_at = 0  # a revision is due
        for minute, count in counts["updates"].items():
            hour = minute // HOUR_S * HOUR_S
            self.updates[hour] = self.updates.get(hour, 0) + count

    def expect(self, counts: Counts, until: int) -> None:
        """Show it the counts that the next spans will bring, so that it can work in batches."""
        self._read_ahead.counts, self._read_ahead.until = counts[SERIES[self.name].count], until

    def forecast(self, settings: Settings) -> Forecast | None:
        """The one forecast of the series, as of its last closed minute. None before any."""
        self._follow_plan(settings)
        if self._forecast_at != self.history.end and (model := self._model()):
            inputs = *self._inputs(settings), self.threshold(settings)
            if isinstance(model, TrafficModel):
                ahead = None if self._effects.occasions else self._read_ahead
                self._forecast = self._effects.applied(model.forecast(*inputs, ahead), self.history)
            else:
                self._forecast = model.forecast(*inputs)
            self._forecast_at = self.history.end
        return self._forecast

    def usual(self, settings: Settings) -> Floats | None:
        """Traffic's usual count in each coming step. It costs far less than a forecast."""
        self._follow_plan(settings)
        model = self._model()
        assert isinstance(model, TrafficModel)
        return model.usual(*self._inputs(settings)) if self.history.end else None

    def week(self, settings: Settings) -> Forecast | None:
        """Traffic's week, from the start of the open hour. None until a whole hour was seen."""
        self._follow_plan(settings)
        model = self._model()
        if self._week_at != self.history.hours_end and isinstance(model, TrafficModel):
            made = model.week(*self._inputs(settings), self.threshold(settings, DAY_S // STEP_S))
            self._week = made and self._effects.applied(made, self.history)
            self._week_at = self.history.hours_end
        return self._week

    def as_the_step_began(self) -> "Series":
        """A copy without the minutes of the step under way."""
        then = copy(self)[0]
        history, then.site = then.history, self.site
        history.end -= history.end % STEP_S
        del history.open[(history.end - history.hours_end) // WINDOW_S :]
        return then

    def without_events(self, settings: Settings) -> SeriesHistory:
        """The history less the effects of planned events; `history` itself if there are none."""
        self._follow_plan(settings)
        return self._effects.removed(self.history)

    def usual_peak(self, steps: int = STEPS) -> float:
        """The highest count that is ordinary for any of the coming steps."""
        step_s = SERIES[self.name].step_s
        time, hours = usual.as_of(self.history, step_s), steps * step_s // HOUR_S
        if hours not in self._usual or self._usual[hours][0] != time:
            self._usual[hours] = time, usual.usual_peak(self.history, time, step_s, hours)
        return self._usual[hours][1]

    def threshold(self, settings: Settings, steps: int = STEPS) -> float:
        """The count above which one of the coming steps is a spike."""
        if (key := (self.history.end, steps, settings)) != self._threshold[0]:
            count = SERIES[self.name].threshold(self.usual_peak(steps), settings)
            self._threshold = key, float(count)
        return self._threshold[1]

    def _model(self) -> SeriesModel | None:
        if self.model is None and (kind := SERIES[self.name].model):
            self.model = kind()
        return self.model

    def _inputs(self, settings: Settings) -> tuple[SeriesHistory, Calendar]:
        calendar = _calendar(settings.series, settings.timezone, moment(self.history.end).year)
        return self._effects.removed(self.history), calendar

    def _follow_plan(self, settings: Settings) -> None:
        if self.site:
            occasions = self._plan.of(self.site, settings).occasions
            if occasions is not self._effects.occasions and occasions != self._effects.occasions:
                self._effects = Effects(occasions)
                self._changed(self.history.start, 0)

    def _changed(self, minute: int, count: int) -> None:
        self._effects.forget()
        self._threshold = None, 0
        self._forecast_at = self._week_at = 0
        self._usual = {hours: one for hours, one in self._usual.items() if one[0] <= minute}
        if self.model:
            self.model.amend(minute, count)

    def _pass_silence(
        self, until: int, writers: list[Writer], span: Span, settings: Settings, out: list[Record]
    ) -> None:
        """Move time on over empty minutes, stopping wherever a record falls due."""
        history, until = self.history, min(until, self.dormant_at)
        while history.end < until:
            dues = (next_multiple(history.end, w.every_s) for w in writers if w.every_s)
            history.fill(min([until, *dues]), GAP if span.in_outage else 0)
            self._write(writers, span, settings, out)

    def _write(
        self, writers: list[Writer], span: Span, settings: Settings, out: list[Record]
    ) -> None:
        for writer in writers:
            due = writer.every_s and self.history.end % writer.every_s == 0
            if due and (record := writer.write(self, span, settings)):
                out.append(record)


def series_of(stream: str, kept: dict[str, Series]) -> dict[str, Series]:
    """A stream's series by name: those `kept`, and a new one for each other row of the table."""
    names = (name for name, row in SERIES.items() if row.stream == stream)
    return {name: kept.get(name) or Series(name) for name in names}


@lru_cache(maxsize=32)
def _wanted(name: str, emit: frozenset[str]) -> list[Writer]:
    return [writer for writer in SERIES[name].writers if not writer.wanted_by.isdisjoint(emit)]


@lru_cache(maxsize=8)
def _calendar(settings: SeriesSettings, zone: tzinfo | None, year: int) -> Calendar:
    """With the holidays around `year`."""
    dates = set(settings.holidays)
    if settings.country:
        dates |= public_holidays(settings.country, [year - 1, year, year + 1])
    return Calendar(zone, frozenset((day - date(1970, 1, 1)).days for day in dates))

"""Everything that one site's uploads feed."""

from bisect import bisect_left
from dataclasses import dataclass, field

from pagecast.engine.alerts.alerter import Alerter
from pagecast.engine.alerts.uploads import next_due
from pagecast.engine.messages import Counts, Tally
from pagecast.engine.outputs.accuracy import Scorer
from pagecast.engine.outputs.history import History
from pagecast.engine.outputs.protocol import Output, Span, needed, write
from pagecast.engine.outputs.series import Series, series_of
from pagecast.records import Record
from pagecast.settings import Settings
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.series import PER_HOUR


@dataclass
class UploadForecaster:
    site: str
    time: int = 0  # everything before it has been learned
    trailing_s: float = 0  # how far behind the wall clock that is expected to be
    all_series: dict[str, Series] = field(default_factory=dict)  # by name
    alerts: Alerter = field(default_factory=lambda: Alerter(stream="uploads"))
    scorer: Scorer = field(default_factory=Scorer)
    history: History = field(default_factory=History)

    def __post_init__(self) -> None:
        self.all_series = series_of("uploads", self.all_series)

    @property
    def series(self) -> Series:
        return self.all_series["uploads"]

    @property
    def clock(self) -> int:
        return self.time

    def advance(self, tally: Tally, settings: Settings) -> list[Record]:
        end = tally.through // WINDOW_S * WINDOW_S
        self.trailing_s, counts = tally.trailing_s, tally.counts
        records: list[Record] = []
        for amendment in tally.amendments:
            records += self._close(amendment.due, counts.pop_before(amendment.due), tally, settings)
            self.history.amend(amendment)
            self.scorer.steps.count(amendment.counts.events)
            for series in self.all_series.values():
                series.amend(amendment.counts)
        return records + self._close(end, counts, tally, settings)

    def _close(self, end: int, counts: Counts, tally: Tally, settings: Settings) -> list[Record]:
        """In one span, unless alerts are wanted. Then a span ends wherever an alert is due."""
        if not self.alerts.is_needed(settings):
            return self._write(end, counts, tally, settings) if end > self.time else []
        starts = sorted({start for totals in counts.by_name.values() for start in totals})
        records: list[Record] = []
        while self.time < end:
            coming = starts[(first := bisect_left(starts, self.time)) : first + PER_HOUR]
            until = min(end, self._next_due(coming, counts, end, settings))
            part = {
                name: {
                    start: totals[start] for start in coming if start < until and start in totals
                }
                for name, totals in counts.by_name.items()
            }
            records += self._write(until, Counts(part), tally, settings)
        return records

    def _next_due(self, coming: list[int], counts: Counts, end: int, settings: Settings) -> int:
        if self.time >= self.series.dormant_at:
            return coming[0] + WINDOW_S if coming else end
        uploads = {start: counts["uploads"].get(start, 0) for start in coming}
        return next_due(self.series, uploads, self.alerts, settings)

    def _write(self, end: int, counts: Counts, tally: Tally, settings: Settings) -> list[Record]:
        self.time = end
        span = Span(self.site, end, counts, live=tally.live and tally.through - end < WINDOW_S)
        outputs: tuple[Output, ...] = (
            *self.all_series.values(),
            self.alerts,
            self.scorer,
            self.history,
        )
        return write(needed(outputs, settings), span, settings)

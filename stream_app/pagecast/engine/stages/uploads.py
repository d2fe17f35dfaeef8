"""Everything that one site's uploads feed."""

from dataclasses import dataclass, field

from pagecast.engine.alerts.alerter import Alerter
from pagecast.engine.messages import Counts, Tally
from pagecast.engine.outputs.accuracy import Scorer
from pagecast.engine.outputs.history import History
from pagecast.engine.outputs.protocol import Output, Span, write
from pagecast.engine.outputs.series import Series, series_of
from pagecast.records import Record
from pagecast.settings import Settings
from pagecast_models.core.units import WINDOW_S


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
        if end <= self.time:
            return []
        self.time = end
        span = Span(self.site, end, counts, live=tally.live and tally.through - end < WINDOW_S)
        outputs: tuple[Output, ...] = (
            *self.all_series.values(),
            self.alerts,
            self.scorer,
            self.history,
        )
        return write(outputs, span, settings)

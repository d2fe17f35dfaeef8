"""Everything that one site's uploads feed."""

from dataclasses import dataclass, field

from pagecast.engine.alerts import UploadAlerts
from pagecast.engine.messages import Tally
from pagecast.engine.outputs.accuracy import Scorer
from pagecast.engine.outputs.history import History
from pagecast.engine.outputs.series import Series
from pagecast.records import Record
from pagecast.settings import Settings
from pagecast_models.core.units import WINDOW_S


@dataclass
class UploadForecaster:
    site: str
    time: int = 0  # everything before it has been learned
    series: Series = field(default_factory=lambda: Series("uploads"))
    alerts: UploadAlerts = field(default_factory=UploadAlerts)
    scorer: Scorer = field(default_factory=Scorer)
    history: History = field(default_factory=History)

    @property
    def clock(self) -> int:
        return self.time

    def advance(self, tally: Tally, settings: Settings) -> list[Record]:
        site, counts, wanted = self.site, tally.counts.events, settings.forecast.emit
        end = tally.through // WINDOW_S * WINDOW_S
        if end == self.time:
            return []
        self.time = end
        records = self.series.advance(
            site, counts, end, settings, updates=tally.counts.updates, live=tally.live
        )
        if "alert" in wanted:
            records += self.alerts.advance(site, counts, records, settings.alerts)
        if "accuracy" in wanted:
            records += self.scorer.advance(site, counts, None, end, False, records)
        self.history.add(counts, None, end, False, records)
        return records

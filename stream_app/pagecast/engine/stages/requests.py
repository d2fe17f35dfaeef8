"""Everything that one site's requests feed, a window at a time."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from pagecast.engine.alerts import RequestAlerts
from pagecast.engine.messages import Tally, Window
from pagecast.engine.outputs import series
from pagecast.engine.outputs.accuracy import Scorer
from pagecast.engine.outputs.history import History
from pagecast.engine.outputs.next_page import NextPages
from pagecast.engine.outputs.public import PublicPages
from pagecast.engine.outputs.series import Series
from pagecast.engine.outputs.visits import VisitForecaster
from pagecast.engine.outputs.warm import WarmRanker
from pagecast.records import Record
from pagecast.settings import Settings
from pagecast_models.core.units import TICK_S, WINDOW_S
from pagecast_models.stats.outage import OutageDetector

DORMANT_AFTER_S = series.DORMANT_AFTER_S["traffic"]  # so long silent, a site writes nothing
NEED_VISITS = {"visits", "alert", "accuracy"}
NEED_TRAFFIC = {"traffic", "accuracy"}


@dataclass
class RequestForecaster:
    """A part that no wanted record depends on is not run."""

    site: str
    time: int = 0  # everything before it has been learned
    heard_at: int = 0  # the last window with a request
    silent_until: int = 0  # see `wait`
    outage: OutageDetector = field(default_factory=OutageDetector)
    visits: VisitForecaster = field(default_factory=VisitForecaster)
    next_pages: NextPages = field(default_factory=NextPages)
    traffic: Series = field(default_factory=lambda: Series("traffic"))
    public: PublicPages = field(default_factory=PublicPages)
    warm: WarmRanker = field(default_factory=WarmRanker)
    alerts: RequestAlerts = field(default_factory=RequestAlerts)
    scorer: Scorer = field(default_factory=Scorer)
    history: History = field(default_factory=History)
    announced: list[str] = field(default_factory=list)  # uploaded in the open window

    @property
    def clock(self) -> int:
        """How far it has heard of, with or without requests."""
        return max(self.time, self.silent_until)

    def advance(self, tally: Tally, settings: Settings) -> list[Record]:
        requests = tally.counts.events
        windows = {window.start: window for window in tally.windows}
        pulses = {pulse.start: pulse for pulse in tally.pulses}
        announced = defaultdict(list)
        for time, page in tally.announced:
            announced[int(time // TICK_S * TICK_S)].append(page)
        starts = iter(requests)

        records: list[Record] = []
        while self.time < tally.through:
            if self.time - self.heard_at >= DORMANT_AFTER_S or not self.heard_at:
                start = next((start for start in starts if start >= self.time), None)
                if start is None:
                    break
                # Its earlier ticks may have come in a tally that had no counts yet.
                self.time, self.heard_at = start + WINDOW_S - TICK_S, start
            tick, self.time = self.time, self.time + TICK_S
            if uploaded := announced.get(tick, []):
                self.announced += uploaded
                self.public.announce(uploaded, settings.forecast.max_pages)
            if self.time % WINDOW_S == 0:
                start = self.time - WINDOW_S
                records += self._close(start, requests.get(start, 0), windows.get(start), settings)
            if "warm" in settings.forecast.emit:
                pulse, in_outage = pulses.get(tick), self.outage.ongoing
                records += self.warm.tick(
                    self.site, self.time, pulse, uploaded, self.public, in_outage, settings
                )
        return records

    def wait(self, until: int, settings: Settings) -> list[Record]:
        """Nothing has come up to `until`, but it may yet: learn nothing, and alert if it is odd."""
        self.silent_until, outage = until, replace(self.outage)
        for start in range(self.time // WINDOW_S * WINDOW_S, until, WINDOW_S):
            outage.observe(start, 0)
            if alerts := self.alerts.feed(self.site, start + WINDOW_S, outage, settings):
                self.history.add({}, None, self.time, False, [*alerts])
                return [*alerts]
            if self.alerts.feed_is_dead or start > self.time + DORMANT_AFTER_S:
                break
        return []

    def _close(
        self, start: int, requests: int, window: Window | None, settings: Settings
    ) -> list[Record]:
        site, end, wanted = self.site, start + WINDOW_S, settings.forecast.emit
        if requests:
            self.heard_at = start
        in_outage = self.outage.observe(start, requests)
        announced, self.announced = self.announced, []

        records: list[Record] = []
        if window is not None:
            needed, limit = settings.warming.min_visitors, settings.forecast.max_pages
            self.public.observe(end, window.witnesses, window.names, needed, limit)
            records += self.next_pages.advance(site, window, in_outage, settings, self.public)
        if wanted & NEED_VISITS:
            records += self.visits.advance(site, end, window, announced, in_outage, settings)
        if wanted & NEED_TRAFFIC:
            records += self.traffic.advance(
                site, {start: requests}, end, settings, in_outage=in_outage
            )
        elif self.traffic.latest:  # it was wanted once: do not learn this time as zeros
            self.traffic.advance(site, {}, end, settings, in_outage=True)
        if "alert" in wanted:
            records += self.alerts.advance(
                site, end, requests, window, self.outage, self.visits, settings
            )
        if "accuracy" in wanted:
            records += self.scorer.advance(site, {start: requests}, window, end, in_outage, records)
        self.history.add({start: requests}, window, end, in_outage, records)
        self.visits.model.drop_caches()
        return records

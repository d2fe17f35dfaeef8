"""Everything that one site's requests feed, a window at a time."""

from collections import defaultdict, deque
from dataclasses import dataclass, field, replace

from pagecast.engine.alerts.alerter import Alerter
from pagecast.engine.alerts.rules import FEED
from pagecast.engine.messages import Amendment, Counts, Tally, Window
from pagecast.engine.outputs.accuracy import Scorer
from pagecast.engine.outputs.history import History
from pagecast.engine.outputs.next_page import NextPages
from pagecast.engine.outputs.planned import Plan
from pagecast.engine.outputs.protocol import Output, Span, write
from pagecast.engine.outputs.series import Series, series_of
from pagecast.engine.outputs.series_table import SERIES
from pagecast.engine.outputs.visits import VisitForecaster
from pagecast.engine.outputs.warm import WarmRanker
from pagecast.engine.stages.aliases import Aliases
from pagecast.engine.time.coverage import Coverage
from pagecast.records import Record
from pagecast.settings import Settings
from pagecast_models.core.units import TICK_S, WINDOW_S
from pagecast_models.stats.outage import OutageDetector
from pagecast_models.stats.site import SiteStats
from pagecast_models.stats.tally import NO_VIEWS

DORMANT_AFTER_S = SERIES["traffic"].dormant_after_s  # so long silent, a site writes nothing


@dataclass
class RequestForecaster:
    """What has been observed of a site, and the outputs that read it."""

    site: str
    time: int = 0  # everything before it has been learned
    heard_at: int = 0  # the last window with a request
    silent_until: int = 0  # see `wait`
    trailing_s: float = 0  # how far behind the wall clock `time` is expected to be
    coverage: Coverage = field(default_factory=Coverage)
    stats: SiteStats = field(default_factory=SiteStats)
    outage: OutageDetector = field(default_factory=OutageDetector)
    visits: VisitForecaster = field(default_factory=VisitForecaster)
    next_pages: NextPages = field(default_factory=NextPages)
    all_series: dict[str, Series] = field(default_factory=dict)  # by name
    warm: WarmRanker = field(default_factory=WarmRanker)
    alerts: Alerter = field(default_factory=Alerter)
    scorer: Scorer = field(default_factory=Scorer)
    history: History = field(default_factory=History)
    announced: list[str] = field(default_factory=list)  # uploaded in the open window
    late: list[Amendment] = field(default_factory=list)  # for `stats`, when that window closes
    aliases: Aliases = field(default_factory=Aliases)

    def __post_init__(self) -> None:
        self.all_series = series_of("requests", self.all_series)
        self.traffic.site, self._plan = self.site, Plan()
        for model in self.visits.model, self.next_pages.model, self.warm.demand:
            model.read(self.stats)

    @property
    def traffic(self) -> Series:
        return self.all_series["traffic"]

    @property
    def clock(self) -> int:
        """How far it has heard of, with or without requests."""
        return max(self.time, self.silent_until)

    def advance(self, tally: Tally, settings: Settings) -> list[Record]:
        if self.time < self.aliases.until:
            tally = self.aliases.tally(tally)
        elif self.aliases.until:
            self.aliases = Aliases()
        requests = tally.counts.events
        windows = {window.start: window for window in tally.windows}
        ticks = {tick.start: tick for tick in tally.ticks}
        announced = defaultdict(list)
        for time, page in tally.announced:
            announced[int(time // TICK_S * TICK_S)].append(page)
        starts, amendments = iter(requests), deque(tally.amendments)
        self.trailing_s = tally.trailing_s
        self.history.origins.add(tally.counts.origins.capped())
        for series in self.all_series.values():
            series.expect(tally.counts, tally.through)

        records: list[Record] = []
        while self.time < tally.through:
            if self.time - self.heard_at >= DORMANT_AFTER_S or not self.heard_at:
                start = next((start for start in starts if start >= self.time), None)
                if start is None:
                    break
                # Its earlier ticks may have come in a tally that had no counts yet.
                self.time, self.heard_at = start + WINDOW_S - TICK_S, start
            tick, self.time = self.time, self.time + TICK_S
            self.announced += announced.get(tick, [])
            if self.time % WINDOW_S == 0:
                start = self.time - WINDOW_S
                while amendments and amendments[0].due <= start:
                    self._amend(amendments.popleft())
                records += self._close(start, tally.counts.at(start), windows.get(start), settings)
            if self.warm.is_needed(settings):
                span = self._span(self.time)
                span.tick, span.announced = ticks.get(tick), self.announced
                records += self.warm.advance(span, settings)
        for amendment in amendments:
            self._amend(amendment)
        self.visits.model.read_traffic()  # a query, or a save, may come next
        return records

    def wait(self, until: int, settings: Settings) -> list[Record]:
        """Nothing has come up to `until`, but it may yet: learn nothing, and alert if it is odd."""
        self.silent_until, outage = until, replace(self.outage)
        for start in range(self.time // WINDOW_S * WINDOW_S, until, WINDOW_S):
            if not self._plan.of(self.site, settings).in_maintenance(start):
                outage.observe(start, 0)
            silence = replace(self._span(start + WINDOW_S), outage=outage, series=self.all_series)
            if alerts := self.alerts.apply(FEED, silence, settings):
                self.history.advance(Span(self.site, self.time, records=alerts), settings)
                return alerts
            if self.alerts.find("feed") or start > self.time + DORMANT_AFTER_S:
                break
        return []

    def _amend(self, amendment: Amendment) -> None:
        """Add late events to what has been observed. Records that were written stay as they are."""
        self.history.amend(amendment)
        self.scorer.steps.count(amendment.counts.events)
        if amendment.added:
            self.late.append(amendment)
        for series in self.all_series.values():
            series.amend(amendment.counts)
        for source, totals in amendment.counts.sources.items():
            self.traffic.amend(self.coverage.withdraw(source, totals))

    def _close(
        self, start: int, counts: Counts, window: Window | None, settings: Settings
    ) -> list[Record]:
        """Add a minute to what has been observed, then pass it through the outputs."""
        counts.add(Counts({"requests": {start: 0}}))
        if requests := counts["requests"][start]:
            self.heard_at = start
        if not (in_maintenance := self._plan.of(self.site, settings).in_maintenance(start)):
            self.outage.observe(start, requests)
        span = self._span(start + WINDOW_S)
        span.in_outage |= in_maintenance  # so that nothing is learned from it
        span.counts, span.window = counts, window
        by_source = {source: totals[start] for source, totals in counts.sources.items()}
        for source in by_source.keys() & self.coverage.estimated.by_name:  # it is back
            self.traffic.amend(self.coverage.withdraw(source))
        span.missing = self.coverage.observe(start, by_source)
        span.incomplete = bool(self.coverage.silent)
        span.announced, self.announced = self.announced, []
        while self.late:
            for past, sign in self.late.pop(0).changes:
                self.stats.amend(past.start + WINDOW_S, past.tally, past.names, sign)
        if span.in_outage:
            self.stats.skip(span.end)
        else:
            tally, names = (window.tally, window.names) if window else (NO_VIEWS, {})
            limits = settings.forecast.max_pages, settings.forecast.session_timeout_s
            self.stats.observe(span.end, tally, names, span.announced, *limits)
        if window is not None:
            needed, limit = settings.warming.min_visitors, settings.forecast.max_pages
            self.stats.count_visitors(window.visitors, needed, limit)
        self.history.observe(span)
        series = self.all_series.values()
        outputs: tuple[Output, ...] = (
            self.next_pages,
            *series,
            self.visits,
            self.alerts,
            self.scorer,
            self.history,
        )
        records = write(outputs, span, settings)
        self.visits.model.drop_caches()
        return records

    def _span(self, end: int) -> Span:
        span = Span(self.site, end, in_outage=self.outage.ongoing, stats=self.stats)
        span.outage, span.history = self.outage, self.history
        return span

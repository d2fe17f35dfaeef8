"""Everything that one site's requests feed.

Minutes are closed in spans. A span goes on until an output has something due or an alert is near,
so the work follows the traffic and the records, not the clock. Where spans end changes no result.
"""

from dataclasses import dataclass, field, replace

from pagecast.engine.alerts.alerter import Alerter
from pagecast.engine.alerts.rules import FEED
from pagecast.engine.messages import NEVER, Amendment, Tally
from pagecast.engine.outputs.accuracy import Scorer
from pagecast.engine.outputs.ahead import Ahead
from pagecast.engine.outputs.history import SERIES_STEPS, History
from pagecast.engine.outputs.next_page import NextPages
from pagecast.engine.outputs.planned import Plan
from pagecast.engine.outputs.protocol import Span, needed, write
from pagecast.engine.outputs.series import Series, series_of
from pagecast.engine.outputs.series_table import SERIES
from pagecast.engine.outputs.visits import VisitForecaster
from pagecast.engine.outputs.warm import WarmRanker
from pagecast.engine.stages import backlog
from pagecast.engine.stages.aliases import Aliases
from pagecast.engine.stages.observing import Observer
from pagecast.engine.time.coverage import Coverage
from pagecast.records import Record
from pagecast.settings import Settings
from pagecast_models.core.units import TICK_S, WINDOW_S
from pagecast_models.stats.outage import OutageDetector
from pagecast_models.stats.site import SiteStats

DORMANT_AFTER_S = SERIES["traffic"].dormant_after_s  # so long silent, a site writes nothing
CHARTED_S = SERIES_STEPS * SERIES["traffic"].step_s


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
    history: History = field(default_factory=lambda: History(series_span_s=CHARTED_S))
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

    def plan(self, settings: Settings) -> Plan:
        return self._plan.of(self.site, settings)

    def advance(self, tally: Tally, settings: Settings) -> list[Record]:
        if self.time < self.aliases.until:
            tally = self.aliases.tally(tally)
        elif self.aliases.until:
            self.aliases = Aliases()
        self.trailing_s = tally.trailing_s
        self.history.origins.add(tally.counts.origins.capped())
        for series in self.all_series.values():
            series.expect(tally.counts, tally.through)
        ahead, ticks = Ahead(tally), {tick.start: tick for tick in tally.ticks}
        observer = Observer(self, tally, ahead, settings)
        records: list[Record] = []
        wanted, wanted_until = settings, 0
        while self.time < tally.through and self._wake(ahead):
            start = ahead.time = self.time // WINDOW_S * WINDOW_S
            if start >= wanted_until:
                wanted, wanted_until = backlog.in_force(start, tally, settings)
                ahead.is_read = wanted is settings
            ticks_from = (
                self._ticks_from(ahead, tally, wanted) if self.warm.is_needed(wanted) else NEVER
            )
            until = min(tally.through, wanted_until, max(ticks_from, self.time + TICK_S))
            self.announced += ahead.take_uploads(min(until, start + WINDOW_S))
            if until < start + WINDOW_S:
                self.time = until
            else:
                for amendment in ahead.take_amendments(start):
                    self._amend(amendment)
                until = min(until // WINDOW_S * WINDOW_S, ahead.next_news())
                records += self._close(until, ahead, observer, wanted)
            if ticks_from <= start:
                span = self._span(self.time - TICK_S, self.time)
                span.tick, span.announced = ticks.get(span.start), self.announced
                records += self.warm.advance(span, settings)
        for amendment in ahead.take_amendments(NEVER):
            self._amend(amendment)
        self.visits.follow(self.traffic, settings)
        if tally.live:
            self.visits.model.read_traffic()  # once here, and not by each reader of a copy
        return records

    def wait(self, until: int, settings: Settings) -> list[Record]:
        """Nothing has come up to `until`, but it may yet: learn nothing, and alert if it is odd."""
        self.silent_until, outage = until, replace(self.outage)
        for start in range(self.time // WINDOW_S * WINDOW_S, until, WINDOW_S):
            if not self.plan(settings).in_maintenance(start):
                outage.observe(start, 0)
            silence = replace(self._span(start, start + WINDOW_S), outage=outage)
            if alerts := self.alerts.apply(FEED, silence, settings):
                self.history.advance(Span(self.site, self.time, records=alerts), settings)
                return alerts
            if self.alerts.find("feed") or outage.is_at_rest or start > self.time + DORMANT_AFTER_S:
                break
        return []

    def _wake(self, ahead: Ahead) -> bool:
        """If it is dormant, move on to the next count. Returns whether it is awake."""
        if self.heard_at and self.time - self.heard_at < DORMANT_AFTER_S:
            return True
        if (start := ahead.next_counted(self.time)) == NEVER:
            return False
        # That minute's earlier ticks may have come in a tally that had no counts yet.
        self.time, self.heard_at = start + WINDOW_S - TICK_S, start
        list(ahead.take_uploads(self.time))
        return True

    def _ticks_from(self, ahead: Ahead, tally: Tally, settings: Settings) -> int:
        """The first minute whose ticks warming needs. The tally's last one may get views yet."""
        if self.late or self.announced:
            return ahead.time
        last = (tally.through - 1) // WINDOW_S * WINDOW_S
        maintenance = self.plan(settings).next_maintenance(ahead.time)
        return min(self.warm.wakes_at(ahead), ahead.next_news(), maintenance, last)

    def _amend(self, amendment: Amendment) -> None:
        """Add late events to what has been observed. Records that were written stay as they are."""
        self.history.amend(amendment)
        self.scorer.steps.count(amendment.counts.events)
        if amendment.added is not None:
            self.late.append(amendment)
        for series in self.all_series.values():
            series.amend(amendment.counts)
        for source, totals in amendment.counts.sources.items():
            self.traffic.amend(self.coverage.withdraw(source, totals))

    def _close(
        self, until: int, ahead: Ahead, observer: Observer, settings: Settings
    ) -> list[Record]:
        """Add the next span to what has been observed, then pass it through the outputs."""
        series = self.all_series.values()
        last = self.visits, self.alerts, self.scorer, self.history
        outputs = needed([self.next_pages, *series, *last], settings)
        if not self.scorer.is_needed(settings):
            self.scorer.interrupt()
        span = self._span(ahead.time, ahead.time)
        span.is_read, span.announced, self.announced = ahead.is_read, self.announced, []
        observer.amend()
        if until > span.start + WINDOW_S:
            dues = (output.due_at(ahead, settings) for output in outputs)
            until = min(until, observer.due_at(span), self.heard_at + DORMANT_AFTER_S, *dues)
        observer.observe(span, until)
        records = write(outputs, span, settings)
        self.visits.model.drop_caches()
        self.time = span.end
        return records

    def _span(self, start: int, end: int) -> Span:
        span = Span(self.site, end, start=start, stats=self.stats, outage=self.outage)
        span.in_outage, span.history = self.outage.ongoing, self.history
        span.series = self.all_series
        return span

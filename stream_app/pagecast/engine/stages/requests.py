"""Everything that one site's requests feed.

Minutes are closed in spans. A span goes on until an output has something due or an alert is near,
so the work follows the traffic and the records, not the clock. Where spans end changes no result.
"""

from collections import deque
from dataclasses import dataclass, field, replace

from pagecast.engine.alerts.alerter import Alerter
from pagecast.engine.alerts.rules import FEED
from pagecast.engine.messages import NEVER, Amendment, Tally
from pagecast.engine.outputs.accuracy import Scorer
from pagecast.engine.outputs.ahead import Ahead
from pagecast.engine.outputs.history import SERIES_STEPS, History
from pagecast.engine.outputs.next_page import NextPages
from pagecast.engine.outputs.planned import Plan
from pagecast.engine.outputs.protocol import Output, Span, write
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

    def advance(self, tally: Tally, settings: Settings) -> list[Record]:
        if self.time < self.aliases.until:
            tally = self.aliases.tally(tally)
        elif self.aliases.until:
            self.aliases = Aliases()
        self.trailing_s = tally.trailing_s
        self.history.origins.add(tally.counts.origins.capped())
        for series in self.all_series.values():
            series.expect(tally.counts, tally.through)
        ahead, observer = Ahead.of(tally), Observer(self.stats, tally, settings)
        ticks = {tick.start: tick for tick in tally.ticks}
        announced, amendments = deque(tally.announced), deque(tally.amendments)
        records: list[Record] = []
        wanted, wanted_until = settings, 0
        while self.time < tally.through:
            if self.time - self.heard_at >= DORMANT_AFTER_S or not self.heard_at:
                if (start := ahead.next_counted(self.time)) == NEVER:
                    break
                # Its earlier ticks may have come in a tally that had no counts yet.
                self.time, self.heard_at = start + WINDOW_S - TICK_S, start
                while announced and announced[0][0] < self.time:
                    announced.popleft()
            start = ahead.time = self.time // WINDOW_S * WINDOW_S
            if start >= wanted_until:
                wanted, wanted_until = backlog.in_force(start, tally, settings)
                ahead.is_read = wanted is settings
            until, ticking = min(tally.through, wanted_until), False
            if self.warm.is_needed(wanted):
                news = [int(announced[0][0]) if announced else NEVER, tally.through - 1]
                news.append(start if self.late or self.announced else NEVER)
                news.append(amendments[0].due if amendments else NEVER)
                wakes_at = min(*news, self.warm.wakes_at(ahead)) // WINDOW_S * WINDOW_S
                ticking = wakes_at <= start
                until = self.time + TICK_S if ticking else min(until, wakes_at)
            while announced and announced[0][0] < min(until, start + WINDOW_S):
                self.announced.append(announced.popleft()[1])
            if until < start + WINDOW_S:
                self.time = until
            else:
                while amendments and amendments[0].due <= start:
                    self._amend(amendments.popleft())
                until = min(until, int(announced[0][0]) if announced else NEVER)
                until = min(until, amendments[0].due if amendments else NEVER)
                until = until // WINDOW_S * WINDOW_S
                records += self._close(until, tally, ahead, observer, wanted)
            if ticking:
                span = self._span(self.time - TICK_S, self.time)
                span.tick, span.announced = ticks.get(span.start), self.announced
                records += self.warm.advance(span, settings)
        for amendment in amendments:
            self._amend(amendment)
        self.visits.follow(self.traffic, settings)
        if tally.live:
            self.visits.model.read_traffic()  # once here, and not by each reader of a copy
        return records

    def wait(self, until: int, settings: Settings) -> list[Record]:
        """Nothing has come up to `until`, but it may yet: learn nothing, and alert if it is odd."""
        self.silent_until, outage = until, replace(self.outage)
        for start in range(self.time // WINDOW_S * WINDOW_S, until, WINDOW_S):
            if not self._plan.of(self.site, settings).in_maintenance(start):
                outage.observe(start, 0)
            silence = replace(self._span(start, start + WINDOW_S), outage=outage)
            if alerts := self.alerts.apply(FEED, silence, settings):
                self.history.advance(Span(self.site, self.time, records=alerts), settings)
                return alerts
            if self.alerts.find("feed") or outage.is_at_rest or start > self.time + DORMANT_AFTER_S:
                break
        return []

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
        self, until: int, tally: Tally, ahead: Ahead, observer: Observer, settings: Settings
    ) -> list[Record]:
        """Add the next span to what has been observed, then pass it through the outputs."""
        series = self.all_series.values()
        outputs: tuple[Output, ...] = (
            self.next_pages,
            *series,
            self.visits,
            self.alerts,
            self.scorer,
            self.history,
        )
        outputs = tuple(output for output in outputs if output.is_needed(settings))
        span = self._span(ahead.time, ahead.time)
        span.is_read, span.announced, self.announced = ahead.is_read, self.announced, []
        observer.amend(self.late)
        if until > span.start + WINDOW_S:
            dues = (output.due_at(ahead, settings) for output in outputs)
            until = min(until, observer.due_at(span), self.heard_at + DORMANT_AFTER_S, *dues)
        self._count(span, until, tally, ahead, settings)
        observer.observe(span)
        self.history.observe(span)
        records = write(outputs, span, settings)
        self.visits.model.drop_caches()
        self.time = span.end
        return records

    def _count(
        self, span: Span, until: int, tally: Tally, ahead: Ahead, settings: Settings
    ) -> None:
        """Lengthen the span a minute at a time, up to `until` or to one that needs a look."""
        outage, coverage, plan = self.outage, self.coverage, self._plan.of(self.site, settings)
        until = min([until, *(one.start for one in plan.maintenance if one.start > span.start)])
        sources, watching = tally.counts.sources.items(), self.alerts.is_needed(settings)
        in_maintenance = plan.in_maintenance(span.start)
        named = [(tally.counts[n], span.counts.by_name.setdefault(n, {})) for n in _COUNTS]
        counted = named[0][0]
        while (start := span.end) < until:
            requests = counted.get(start, 0)
            by_source = {name: totals[start] for name, totals in sources if start in totals}
            # What is true of a span is true of all its minutes, so a doubtful one stands alone.
            alone = in_maintenance or (outage.is_doubtful if not requests else outage.ongoing)
            if (alone := alone or coverage.is_doubtful(by_source)) and start > span.start:
                return
            if not alone and outage.is_at_rest and start not in counted:
                span.end = min(until, ahead.next_counted(start))
                outage.rested += (span.end - start) // WINDOW_S
                continue
            span.end = start + WINDOW_S
            for totals, own in named:
                if start in totals:
                    own[start] = totals[start]
            if requests:
                self.heard_at, self.history.counts[start] = start, requests
            if not in_maintenance:
                outage.observe(start, requests)
            for source in by_source.keys() & coverage.estimated.by_name if alone else ():
                self.traffic.amend(coverage.withdraw(source))  # it is back
            span.missing = coverage.observe(start, by_source)
            span.busiest = ahead.busiest.get(start, 0)
            if alone:
                span.in_outage = outage.ongoing or in_maintenance  # nothing is learned from it
                span.incomplete = bool(coverage.silent)
                named[0][1].setdefault(start, 0)
                return
            if requests and watching and self.alerts.is_near(span, settings):
                return

    def _span(self, start: int, end: int) -> Span:
        span = Span(self.site, end, start=start, stats=self.stats, outage=self.outage)
        span.in_outage, span.history = self.outage.ongoing, self.history
        span.series = self.all_series
        return span


_COUNTS = [row.count for row in SERIES.values() if row.stream == "requests"]  # requests first

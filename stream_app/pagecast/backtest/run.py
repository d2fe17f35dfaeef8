"""Drive the production pipeline over a history, and let each site's sections watch."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from math import ceil, inf

from pagecast.backtest.section import DEMAND, WARM_UP_S, Minute, Section
from pagecast.backtest.stretches import Stretches
from pagecast.engine.messages import Counts, Tally
from pagecast.engine.outputs.protocol import Span
from pagecast.engine.outputs.series import Series
from pagecast.engine.outputs.warm import WarmRanker
from pagecast.engine.pipeline import Pipeline
from pagecast.engine.stages.forecaster import Forecaster
from pagecast.engine.stages.requests import RequestForecaster
from pagecast.events import Batch
from pagecast.records import NextPage, Record, Summary
from pagecast.settings import Settings, changed
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.tally import EMPTY_TICK


class Rehearsing(WarmRanker):
    """It can learn ahead of a sample's block, so that it is as good there as a live one."""

    rehearses = False

    def is_needed(self, settings: Settings) -> bool:
        return self.rehearses or super().is_needed(settings)

    def advance(self, span: Span, settings: Settings) -> list[Record]:
        if super().is_needed(settings):
            return super().advance(span, settings)
        if not span.in_outage:
            self.demand.learn(span.end, span.tick.tally if span.tick else EMPTY_TICK)
        return []


@dataclass
class SiteRun:
    sections: list[Section]
    seen: Counter[str] = field(default_factory=Counter)  # by what a section `reads`
    first: float = inf  # the first and last minute with an event
    last: float = -inf
    outage_s: int = 0
    time: int = 0  # of requests: the minutes before it have been watched
    settled_at: int = 0
    stretches: Stretches = field(default_factory=Stretches)
    warm: Rehearsing = field(default_factory=Rehearsing)

    def count(self, tally: Tally) -> None:
        counts = tally.counts.events
        self.seen[tally.stream.kind] += sum(counts.values())
        self.seen["page views"] += int(tally.windows.tally.views.sum()) if tally.windows else 0
        if counts:
            self.first, self.last = min(self.first, *counts), max(self.last, *counts)

    @property
    def events(self) -> int:
        return self.seen["requests"] + self.seen["uploads"]

    def wanted(self, start: int, end: int) -> frozenset[str]:
        """The records that the sections will read in the stretch that comes next."""
        if start > self.time:  # it is the first, or the engine has been dormant
            self.settled_at = start + WARM_UP_S
        settled = end >= self.settled_at
        wanted = frozenset().union(*(section.wants(settled) for section in self.sections))
        self.warm.rehearses = DEMAND in wanted
        return wanted - {DEMAND}

    def watch(
        self, since: int, stretch: Tally, records: list[Record], engine: RequestForecaster
    ) -> None:
        """Show the sections each minute. Only the last can have page views, or be in an outage."""
        self.time, requests, by_end = stretch.through, stretch.counts.events, defaultdict(list)
        for record in records:
            time = self.time if isinstance(record, NextPage) else record.time.timestamp()
            by_end[ceil(time / WINDOW_S) * WINDOW_S].append(record)
        for start in range(since, self.time, WINDOW_S):
            is_last = (end := start + WINDOW_S) == self.time
            if in_outage := is_last and engine.outage.ongoing:
                self.outage_s += WINDOW_S
                silent_s = start - self.stretches.heard_at
                self.settled_at = max(self.settled_at, start + min(silent_s, WARM_UP_S))
            minute = Minute(
                start,
                requests.get(start, 0),
                stretch.windows if is_last else None,
                stretch.ticks if is_last else [],
                [upload for upload in stretch.announced if start <= upload[0] < end],
                by_end[end],
                in_outage,
                not in_outage and end >= self.settled_at,
                engine,
            )
            for section in self.sections:
                section.on_minute(minute)


class FarSighted(Series):
    """It keeps a whole tally in view while it takes the stretches, so as to work in batches."""

    until = 0

    def expect(self, counts: Counts, until: int) -> None:
        if until > self.until:
            self.until = until
            super().expect(counts, until)


class Watched(Forecaster):
    """The engine's forecaster, fed requests a stretch at a time, which changes no result."""

    def __init__(self, sections: Callable[[], list[Section]], settings: Settings) -> None:
        super().__init__()
        self.sites: dict[str, SiteRun] = defaultdict(lambda: SiteRun(sections()))
        self.emitting = cache(lambda emit: changed(settings, "forecast", emit=emit))

    def handle(self, tally: Tally, settings: Settings) -> list[Record]:
        name, site = tally.stream.site, self.sites[tally.stream.site]
        site.count(tally)
        if tally.stream.kind == "uploads":
            records, end = super().handle(tally, settings), tally.through // WINDOW_S * WINDOW_S
            for section in site.sections:
                section.on_uploads(tally.counts.events, end, records)
            return []
        if name not in self.requests:
            series: dict[str, Series] = {"traffic": FarSighted("traffic")}
            self.requests[name] = RequestForecaster(name, all_series=series, warm=site.warm)
        engine = self.requests[name]
        engine.traffic.expect(tally.counts, tally.through)
        for start, stretch in site.stretches.of(tally, engine):
            emit = site.wanted(start, stretch.through)
            records = engine.advance(stretch, self.emitting(emit))
            site.watch(start, stretch, [one for one in records if one.type in emit], engine)
        return []


def run(
    batches: Iterable[Batch], sections: Callable[[Settings], list[Section]], settings: Settings
) -> tuple[dict[str, SiteRun], Summary]:
    """Each site's sections once they have seen everything, the busiest site first."""
    emit = frozenset().union(*(section.needs for section in sections(settings)))
    settings = changed(settings, "forecast", emit=emit, learn_next_page="next_page" in emit)
    watched = Watched(lambda: sections(settings), settings)
    pipeline = Pipeline(forecaster=watched)
    for _ in pipeline.replay(batches, settings):
        pass
    return dict(sorted(watched.sites.items(), key=lambda site: -site[1].events)), pipeline.summary()

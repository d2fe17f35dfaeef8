"""Drive the production pipeline over a history, and let each site's sections watch."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from math import inf

from pagecast.backtest.section import WARM_UP_S, Minute, Section
from pagecast.engine.messages import Stream, Tally
from pagecast.engine.pipeline import Pipeline
from pagecast.engine.stages.forecaster import Forecaster
from pagecast.engine.stages.requests import DORMANT_AFTER_S, RequestForecaster
from pagecast.events import Batch
from pagecast.records import Record, Summary
from pagecast.settings import Settings, changed
from pagecast_models.core.sorting import distinct
from pagecast_models.core.units import WINDOW_S

EVERY_S = 600
# A busy site gets `next_page` records in only some minutes, but in one of ten at least.
ANSWERS_A_MINUTE = 100
SAVED_MINUTES, OWED_MINUTES = 60, 9


@dataclass
class SiteRun:
    sections: list[Section]
    seen: Counter[str] = field(default_factory=Counter)  # by what a section `reads`
    first: float = inf  # the first and last minute with an event
    last: float = -inf
    outage_s: int = 0
    time: int = 0  # of requests: the minutes before it have been watched
    heard_at: int = 0
    settled_at: int = 0
    answers_left: int = 0
    waiting: dict[int, Tally] = field(default_factory=dict)  # by the start of the minute

    def count(self, tally: Tally) -> None:
        counts = tally.counts.events
        self.seen[tally.stream.kind] += sum(counts.values())
        self.seen["page views"] += int(tally.windows.tally.views.sum()) if tally.windows else 0
        if counts:
            self.first, self.last = min(self.first, *counts), max(self.last, *counts)

    @property
    def events(self) -> int:
        return self.seen["requests"] + self.seen["uploads"]

    def minutes(self, tally: Tally) -> Iterator[Tally]:
        """A tally for each minute that has closed, save those in which the engine is dormant."""
        _split(tally, self.waiting)
        end, busy = tally.through // WINDOW_S * WINDOW_S, iter(tally.counts.events)
        while self.time < end:
            if self.time - self.heard_at >= DORMANT_AFTER_S or not self.time:
                if (start := next((at for at in busy if at >= self.time), None)) is None:
                    break
                self.time = self.heard_at = start
                self.settled_at = start + WARM_UP_S
            yield self.waiting.pop(self.time, _empty(tally.stream, self.time))
            self.time += WINDOW_S
        self.waiting = {start: rest for start, rest in self.waiting.items() if start >= end}

    def affords_answers(self, minute: Tally) -> bool:
        left = min(self.answers_left + ANSWERS_A_MINUTE, SAVED_MINUTES * ANSWERS_A_MINUTE)
        views = len(minute.windows.trails) if minute.windows and left > 0 else 0
        self.answers_left = max(left - views, -OWED_MINUTES * ANSWERS_A_MINUTE)
        return left > 0

    def watch(self, tally: Tally, records: list[Record], engine: RequestForecaster) -> None:
        start = self.time
        requests, in_outage = tally.counts.events.get(start, 0), engine.outage.ongoing
        if requests:
            self.heard_at = start
        if in_outage:
            self.outage_s += WINDOW_S
            self.settled_at = max(self.settled_at, start + min(start - self.heard_at, WARM_UP_S))
        settled = not in_outage and tally.through >= self.settled_at
        seen = tally.windows, tally.ticks, tally.announced
        minute = Minute(start, requests, *seen, records, in_outage, settled, engine)
        for section in self.sections:
            section.on_minute(minute)


class Watched(Forecaster):
    """The engine's forecaster, fed requests a minute at a time, which changes no result."""

    def __init__(self, sections: Callable[[], list[Section]], settings: Settings) -> None:
        super().__init__()
        self.sites: dict[str, SiteRun] = defaultdict(lambda: SiteRun(sections()))
        self.unanswered = changed(settings, "forecast", emit=settings.forecast.emit - {"next_page"})

    def handle(self, tally: Tally, settings: Settings) -> list[Record]:
        site = self.sites[tally.stream.site]
        site.count(tally)
        if tally.stream.kind == "uploads":
            records, end = super().handle(tally, settings), tally.through // WINDOW_S * WINDOW_S
            for section in site.sections:
                section.on_uploads(tally.counts.events, end, records)
        else:
            for minute in site.minutes(tally):
                answering = settings if site.affords_answers(minute) else self.unanswered
                records = super().handle(minute, answering)
                site.watch(minute, records, self.requests[tally.stream.site])
        return []


def run(
    batches: Iterable[Batch], sections: Callable[[Settings], list[Section]], settings: Settings
) -> tuple[dict[str, SiteRun], Summary]:
    """Each site's sections once they have seen everything, the busiest site first."""
    emit = frozenset().union(*(section.needs for section in sections(settings)))
    settings = changed(
        settings, "forecast", emit=emit, every_s=EVERY_S, learn_next_page="next_page" in emit
    )
    watched = Watched(lambda: sections(settings), settings)
    pipeline = Pipeline(forecaster=watched)
    for _ in pipeline.replay(batches, settings):
        pass
    return dict(sorted(watched.sites.items(), key=lambda site: -site[1].events)), pipeline.summary()


def _empty(stream: Stream, start: int) -> Tally:
    return Tally(stream, 0, start + WINDOW_S, live=False)


def _split(tally: Tally, minutes: dict[int, Tally]) -> None:
    def minute(time: float) -> Tally:
        start = int(time // WINDOW_S * WINDOW_S)
        return minutes.setdefault(start, _empty(tally.stream, start))

    for start in tally.counts.events:
        minute(start).counts = tally.counts.at(start)
        minute(start).counts.origins = tally.counts.origins.at(start)
    for amendment in tally.amendments:
        minute(amendment.due).amendments.append(amendment)
    if windows := tally.windows:
        for start in distinct(windows.tally.start):
            minute(start).windows = windows.between(start, start + WINDOW_S)
    for tick in tally.ticks:
        minute(tick.start).ticks.append(tick)
    for upload in tally.announced:
        minute(upload[0]).announced.append(upload)

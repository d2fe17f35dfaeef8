"""Rank a site's public pages by the cache misses that fetching each now would avoid."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import compress, islice, tee
from typing import Any

import numpy as np

from pagecast.cache_status import CacheStatus
from pagecast.engine.outputs.ahead import Ahead
from pagecast.engine.outputs.protocol import Span
from pagecast.engine.outputs.url_policy import fetchable
from pagecast.records import Record, Warm
from pagecast.records.base import State, header
from pagecast.records.warm import HORIZON_S, TURN_S, WarmPage
from pagecast.settings import Settings
from pagecast_models.core.arrays import Floats, Ids, Ints
from pagecast_models.core.units import TICK_S
from pagecast_models.stats.tally import EMPTY_TICK, TickTally
from pagecast_models.stats.trails import page_id
from pagecast_models.warming.demand import Demand

READY_AFTER_WINDOWS = 60
LEAST_VIEWS = 0.002  # expected within HORIZON_S, for a page to be listed


@dataclass
class WarmRanker:
    """Runs once a tick. `span.announced` holds the uploads that the statistics do not have yet."""

    demand: Demand = field(default_factory=Demand)
    latest: Warm | None = None  # also when it lists no page

    def is_needed(self, settings: Settings) -> bool:
        return "warm" in settings.forecast.emit

    def wakes_at(self, ahead: Ahead) -> int:
        """The first minute in which views may give it anything to list."""
        return ahead.next_viewed() if self.demand.idle else ahead.time

    def advance(self, span: Span, settings: Settings) -> list[Record]:
        tick, stats = span.tick.tally if span.tick else EMPTY_TICK, span.stats
        fields: dict[str, Any] = {"pages": []}
        if not span.in_outage:
            self.demand.learn(span.end, tick)
            if span.announced or not self.demand.idle:
                fields = self._ranked(span, settings)
        if fields["pages"] and len(tick):
            fields |= _viewed(tick, span, settings)
        ready = stats.windows + stats.silent >= READY_AFTER_WINDOWS
        state: State = "stale" if span.in_outage else "ready" if ready else "learning"
        self.latest = Warm(
            **header("warm", span.site, span.end),
            state=state,
            views=int(tick.views.sum()),
            **fields,
        )
        return [self.latest] if self.latest.pages else []

    def every_page(self, settings: Settings) -> dict[str, float]:
        """The probability of each page that may be fetched, best first, for a refill."""
        known, expected = self.demand.stats.pages, self.demand.expected()
        listed = ((expected >= LEAST_VIEWS) & known.public).nonzero()[0]
        listed = listed[(-expected[listed]).argsort(kind="stable")]
        chances = _allowed(known.names, listed, -np.expm1(-expected[listed]), settings)
        return dict(islice(chances, settings.forecast.top + settings.warming.max_pages))

    def _ranked(self, span: Span, settings: Settings) -> dict[str, Any]:
        """The next minute decides for longer lifetimes too: a later visit can wait its turn."""
        known, expected = span.stats.pages, self.demand.expected()
        # An upload of a page that is already public is an update, and keeps the page's own rate.
        uploads = [page for page in dict.fromkeys(span.announced) if not known.is_public(page)]
        listed = ((expected >= LEAST_VIEWS) & known.public).nonzero()[0]
        views = expected[listed]
        if uploads:
            views = np.append(views, np.full(len(uploads), self.demand.of_an_upload()))
            listed = np.append(listed, len(known) + np.arange(len(uploads)))
        probability = -np.expm1(-views)
        # A fetch must come before the visitors, who refill a busy page within moments.
        gain = probability / (1 + views * (TICK_S / HORIZON_S / 2))
        order = (-gain).argsort(kind="stable")
        listed, probability = listed[order], probability[order]

        names, top = known.names + uploads if uploads else known.names, settings.forecast.top
        best = dict(islice(_allowed(names, listed, probability, settings), top))
        fields: dict[str, Any] = {"pages": list(map(WarmPage, best, best.values()))}
        if uploads:
            fields["new"] = [page for page in uploads if page in best]
        if len(lesser := listed[top : top + settings.warming.max_pages]) and len(known):
            turn = known.ids.take(lesser, mode="wrap").view(np.int64) - span.end // TICK_S
            now = (turn % (TURN_S // TICK_S) == 0).nonzero()[0]
            fields["more"] = dict(_allowed(names, lesser[now], probability[top + now], settings))
        return fields


def _allowed(
    names: list[str], listed: Ints, probability: Floats, settings: Settings
) -> Iterator[tuple[str, float]]:
    """The name and probability of each listed page that the URL policy allows."""
    pages, judged = tee(map(names.__getitem__, listed.data))  # lazily: few are read
    pairs = zip(pages, probability.round(3).data, strict=True)
    return compress(pairs, map(fetchable(settings.warming), judged))


def _viewed(tick: TickTally, span: Span, settings: Settings) -> dict[str, Any]:
    """What a record says of the tick's views. It names only pages that may be listed."""
    known, allowed = span.stats.pages, fetchable(settings.warming)
    names = known.named(tick.page[known.are_public(tick.page)])
    names |= {page_id(page): page for page in span.announced}
    limit = settings.forecast.top + settings.warming.max_pages
    names = dict(islice(((id_, name) for id_, name in names.items() if allowed(name)), limit))

    def by_name(pages: Ids, values: Iterable[object]) -> dict[str, object]:
        pairs = zip(pages.tolist(), values, strict=True)
        return {names[page]: value for page, value in pairs if page in names}

    agos_s = zip(*(span.end - np.array([tick.first, tick.last])).round(1).tolist(), strict=True)
    fields: dict[str, Any] = {"viewed_s_ago": by_name(tick.page, agos_s)}
    if (busy := tick.views > 2).any():
        fields["view_counts"] = by_name(tick.page[busy], tick.views[busy].tolist())
    if span.tick and (logged := span.tick.cache) is not None:
        words = (CacheStatus(status).name.lower() for status in logged.status.tolist())
        statuses = zip(words, (span.end - logged.time).round(3).tolist(), strict=True)
        fields["cache_status"] = by_name(logged.page, statuses)
        fields["renders"] = int(logged.renders.sum())
    return fields

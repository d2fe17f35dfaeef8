"""Rank a site's public pages by the cache misses that fetching each now would avoid."""

from dataclasses import dataclass, field
from itertools import compress, islice, tee

import numpy as np

from pagecast.engine.outputs.protocol import Span
from pagecast.engine.outputs.url_policy import fetchable
from pagecast.records import Record, Warm
from pagecast.records.base import State, header
from pagecast.records.warm import HORIZON_S, WarmPage
from pagecast.settings import Settings
from pagecast_models.core.units import TICK_S
from pagecast_models.stats.tally import EMPTY_TICK, TickTally
from pagecast_models.stats.trails import page_id
from pagecast_models.warming.demand import Demand

READY_AFTER_WINDOWS = 60
LEAST_VIEWS = 0.005  # expected within HORIZON_S, for a page to be listed
ALWAYS_FIRST = 60  # pages that are in every record; the others take turns
VIEWED_A_PAGE = 10  # `viewed_s_ago` holds at most this many times `forecast.top` pages


@dataclass
class WarmRanker:
    """Runs once a tick. `span.announced` holds the uploads that the statistics do not have yet."""

    demand: Demand = field(default_factory=Demand)
    latest: Warm | None = None  # also when it lists no page

    def is_needed(self, settings: Settings) -> bool:
        return "warm" in settings.forecast.emit

    def advance(self, span: Span, settings: Settings) -> list[Record]:
        tick, stats = span.tick.tally if span.tick else EMPTY_TICK, span.stats
        pages: list[WarmPage] = []
        if not span.in_outage:
            self.demand.learn(span.end, tick)
            if span.announced or not self.demand.idle:
                pages = self._ranked(span, settings)
        ready = stats.windows + stats.silent >= READY_AFTER_WINDOWS
        state: State = "stale" if span.in_outage else "ready" if ready else "learning"
        self.latest = Warm(
            **header("warm", span.site, span.end),
            pages=pages,
            state=state,
            views=int(tick.views.sum()),
            viewed_s_ago=_viewed(tick, span, settings) if pages and len(tick) else {},
        )
        return [self.latest] if pages else []

    def _ranked(self, span: Span, settings: Settings) -> list[WarmPage]:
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

        # Lesser pages take turns at the front: a cached page needs listing only once a minute.
        if len(lesser := order[ALWAYS_FIRST:]):
            turn = known.ids.take(listed[lesser], mode="wrap") if len(known) else lesser
            waits = (turn.view(np.int64) - span.end // TICK_S) % (HORIZON_S // TICK_S) > 0
            lesser[:] = lesser[waits.argsort(kind="stable")]
        every_name = known.names + uploads if uploads else known.names
        names, judged = tee(map(every_name.__getitem__, listed[order].tolist()))
        pages = map(WarmPage, names, probability[order].round(3).tolist())
        pages_allowed = compress(pages, map(fetchable(settings.warming), judged))
        return list(islice(pages_allowed, settings.forecast.top))


def _viewed(tick: TickTally, span: Span, settings: Settings) -> dict[str, tuple[float, float]]:
    """The seconds since the first and the last view in the tick, of pages that may be listed."""
    known, allowed = span.stats.pages, fetchable(settings.warming)
    names = known.named(tick.page[known.are_public(tick.page)])
    names |= {page_id(page): page for page in span.announced}
    agos_s = zip(*(span.end - np.array([tick.first, tick.last])).round(1).tolist(), strict=True)
    pairs = zip(map(names.get, tick.page.tolist()), agos_s, strict=True)
    viewed = ((name, ago_s) for name, ago_s in pairs if name and allowed(name))
    return dict(islice(viewed, VIEWED_A_PAGE * settings.forecast.top))

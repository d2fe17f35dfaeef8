"""Rank a site's public pages by the cache misses that fetching each now would avoid."""

from dataclasses import dataclass, field
from itertools import compress, islice, repeat, tee

import numpy as np

from pagecast.engine.messages import TickCounts
from pagecast.engine.outputs.protocol import Span
from pagecast.engine.outputs.public import PublicPages
from pagecast.engine.outputs.url_policy import fetchable
from pagecast.records import Record, Warm
from pagecast.records.base import State, header
from pagecast.records.warm import HORIZON_S, WarmPage
from pagecast.settings import Settings
from pagecast_models.core.sorting import run_starts
from pagecast_models.core.units import TICK_S
from pagecast_models.stats.trails import page_id
from pagecast_models.warming.demand import Demand

LEARNING_S = 3600
LEAST_VIEWS = 0.005  # expected within HORIZON_S, for a page to be listed
ALWAYS_FIRST = 60
VIEWED_A_PAGE = 10  # `viewed_s_ago` holds at most this many times `forecast.top` pages


@dataclass
class WarmRanker:
    demand: Demand = field(default_factory=Demand)
    latest: Warm | None = None  # also when it lists no page

    def is_needed(self, settings: Settings) -> bool:
        return "warm" in settings.forecast.emit

    def advance(self, span: Span, settings: Settings) -> list[Record]:
        """Take one tick."""
        site, time, pulse, uploaded = span.site, span.end, span.tick, span.announced
        public, in_outage = span.public, span.in_outage
        pages: list[WarmPage] = []
        if pulse or uploaded or not in_outage:
            moves, new = pulse.moves if pulse else None, [page_id(page) for page in uploaded]
            self.demand.observe(time // TICK_S - 1, moves, new, settings.forecast.max_pages)
        if not (in_outage or self.demand.idle):
            pages = self._ranked(public, settings)
        views = int(pulse.moves.views.sum()) if pulse else 0
        viewed = _viewed(time, pulse, public, settings) if pulse and pages else {}
        ready = self.demand.ticks * TICK_S >= LEARNING_S
        state: State = "stale" if in_outage else "ready" if ready else "learning"
        head = header("warm", site, time)
        self.latest = Warm(**head, pages=pages, state=state, views=views, viewed_s_ago=viewed)
        return [self.latest] if pages else []

    def _ranked(self, public: PublicPages, settings: Settings) -> list[WarmPage]:
        """The next minute decides for longer lifetimes too: a later visit can wait its turn."""
        demand = self.demand
        expected = demand.expected()
        listed = (expected >= LEAST_VIEWS).nonzero()[0]
        views = expected[listed]
        probability = -np.expm1(-views)
        # A fetch must come before the visitors, who refill a busy page within moments.
        gain = probability / (1 + views * (TICK_S / HORIZON_S / 2))
        # A visitor has just cached the page, unless a warmer did earlier and it is about to expire.
        gain[demand.filled_at[listed] == demand.tick - 1] /= 2

        order = (-gain).argsort(kind="stable")
        # Lesser pages take turns at the front: a cached page needs listing only once a minute.
        lesser = order[ALWAYS_FIRST:]
        waits = (listed[lesser] + demand.tick) % (HORIZON_S // TICK_S) > 0
        lesser[:] = lesser[waits.argsort(kind="stable")]
        names, judged = tee(map(public.names.get, demand.ids[listed[order]].tolist(), repeat("")))
        pages = map(WarmPage, names, probability[order].round(3).tolist())
        allowed = compress(pages, map(fetchable(settings.warming), judged))
        return list(islice(allowed, settings.forecast.top))


def _viewed(
    time: int, pulse: TickCounts, public: PublicPages, settings: Settings
) -> dict[str, tuple[float, float]]:
    moves, allowed = pulse.moves, fetchable(settings.warming)
    heads = run_starts(moves.page)
    names, judged = tee(map(public.names.get, moves.page[heads].tolist(), repeat("")))
    firsts = (time - np.minimum.reduceat(moves.first, heads)).round(1).tolist()
    lasts = (time - np.maximum.reduceat(moves.last, heads)).round(1).tolist()
    spans = zip(firsts, lasts, strict=True)
    viewed = compress(zip(names, spans, strict=True), map(allowed, judged))
    return dict(islice(viewed, VIEWED_A_PAGE * settings.forecast.top))

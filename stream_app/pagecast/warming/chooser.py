"""Which page to request next. The warmer and the backtest both ask this, with their clocks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from math import inf, log1p
from operator import itemgetter
from typing import NamedTuple

from pagecast.records import Warm
from pagecast.records.warm import HORIZON_S, TURN_S
from pagecast.warming.budget import ADVANCE, LEAST_VIEWS, PRICE_SWING, Budget
from pagecast.warming.cache_model import CacheModel
from pagecast.warming.copies import Copy, expiry
from pagecast_models.core.units import TICK_S
from pagecast_models.warming.lifetime import CONFIRMED_WITHIN, SLACK_S

PLANNED_S = 60  # beyond a record's time
SUREST = 0.999  # records round their probabilities
MOST_UNSEEN_VIEWS = 1.5  # expected since a copy went: with more, a visitor has refilled it
MOST_UNWATCHED_VIEWS = 0.7  # expected before the first record: with more, a stale copy is likely
QUIET_RATE = 1 / 60  # views a second, below which a page makes a good probe


class PlannedFetch(NamedTuple):
    views: float  # expected while the copy would last
    due_at: float
    too_late_at: float
    page: str


@lru_cache(maxsize=1024)
def rate(probability: float) -> float:
    """The views a second that give this chance of one within the records' horizon."""
    return -log1p(-min(probability, SUREST)) / HORIZON_S


@dataclass
class PageRates:
    """Each page's views a second, from the latest record and from the turns before it."""

    rates: dict[str, float] = field(default_factory=dict)  # highest first
    turns: dict[float, dict[str, float]] = field(default_factory=dict)  # by the record's time

    def take(self, record: Warm) -> None:
        time = record.time.timestamp()
        self.turns = {at: more for at, more in self.turns.items() if at > time - TURN_S}
        self.turns[time] = {page: rate(chance) for page, chance in record.more.items()}
        rates = {}
        for more in self.turns.values():
            rates.update(more)
        rates.update({entry.page: rate(entry.probability) for entry in record.pages})
        for page, count in record.view_counts.items():
            if rates.get(page, 0) >= rate(SUREST):
                rates[page] = max(rates[page], count / TICK_S)
        self.rates = dict(sorted(rates.items(), key=itemgetter(1), reverse=True))


@dataclass
class Chooser:
    """A page is fetched at the moment when its next visitor would have to wait.

    That adds a render only until a visitor would have caused one, so the misses spared for each
    added render are about the page's views while its copy lasts. Pages are ranked by those.
    """

    cache: CacheModel
    budget: Budget
    rates: dict[str, float] = field(default_factory=dict)
    plan: list[PlannedFetch] = field(default_factory=list)  # best first
    asked: dict[str, float] = field(default_factory=dict)  # when; no record has covered it yet
    barred: dict[str, float] = field(default_factory=dict)  # until when a page is not chosen
    is_budgeted: bool = True  # another program's records give no views, so only the rate limits
    _purges: int = 0  # that the plan allows for

    @classmethod
    def of(cls, cache: CacheModel, origin_share: float, requests_a_view: float) -> "Chooser":
        return cls(cache, Budget(origin_share, requests_a_view, cache.effect))

    def offer(self, record: Warm, rates: dict[str, float]) -> None:
        """A newer record replaces the plan of the one before."""
        cache, budget = self.cache, self.budget
        before, assumed_s = cache.time, cache.usual.lifetime.seconds
        cache.follow(record)
        lifetime_s = cache.usual.lifetime.seconds
        elapsed_s = max(cache.time - before if before else 0, TICK_S)
        budget.earn(record.views or 0, elapsed_s, lifetime_s, cache.renders_owed(rates))
        budget.set_price(rates.values(), sum(cache.durations(None)), elapsed_s)
        if lifetime_s > assumed_s and not cache.status_logged:  # it earned by hits
            budget.keep(max(budget.renders * assumed_s / lifetime_s, ADVANCE))
        self.asked = {page: at for page, at in self.asked.items() if at >= cache.time}
        self.barred = {page: at for page, at in self.barred.items() if at > cache.time}
        self.rates, self.is_budgeted = rates, record.views is not None
        self.make_plan()

    def make_plan(self) -> None:
        cache, unwatched_s, plan = self.cache, self.cache.unwatched_s, []
        least = self.budget.price / PRICE_SWING if self.is_budgeted else 0
        least_rate = max(least, LEAST_VIEWS) / cache.longest_s
        until = cache.time + PLANNED_S
        safe_since, copies = until - cache.shortest_stale_s, cache.copies
        for page, per_s in self.rates.items():
            if per_s < least_rate:
                break
            # Most copies are already known to outlast the plan.
            if (copy := copies.get(page)) and copy.filled + copy.least_s - SLACK_S > safe_since:
                continue
            if page in self.asked or page in self.barred:
                continue
            lifetime_s, stale_s = cache.durations(copy)
            due_at = expiry(copy.filled, lifetime_s) + stale_s if copy else cache.time
            if due_at < until and (copy or per_s * unwatched_s <= MOST_UNWATCHED_VIEWS):
                due_at = due_at if due_at > cache.time else cache.time
                too_late_at = due_at + MOST_UNSEEN_VIEWS / per_s if self.is_budgeted else inf
                plan.append(PlannedFetch(per_s * (lifetime_s + stale_s), due_at, too_late_at, page))
        self.plan = sorted(plan, key=itemgetter(0), reverse=True)
        self._purges = cache.purges.count

    def due(self, now: float) -> Iterator[str]:
        """Pages that are worth a request now, and can be afforded."""
        if self._purges != self.cache.purges.count:
            self.make_plan()
        for views, due_at, too_late_at, page in self.plan:
            if due_at <= now < too_late_at and page not in self.asked and page not in self.barred:
                if self.is_budgeted and not (
                    self.budget.affords and views >= self.budget.least_views
                ):
                    return
                yield page

    def take(self, page: str, now: float) -> None:
        """Pay for a request. `cache.fetched` must be told what came of it."""
        self.budget.spend()
        self.asked[page] = now

    def probe(self, now: float) -> str | None:
        """A page whose answer would say most about the cache. It should be a hit, and so free.

        The oldest fresh copy tests both the lifetime and whether the cache was emptied. If one is
        gone, the youngest tells the two apart. Until the lifetime has been seen to end, a copy
        that should just have expired is tried first.
        """
        if not (self.is_budgeted and self.budget.affords):
            return None
        cache, purges = self.cache, self.cache.purges
        unconfirmed = not purges.losses and not cache.usual.lifetime.is_confirmed

        def merit(page: str, copy: Copy) -> tuple[bool, bool, float] | None:
            lifetime_s, quiet = cache.durations(copy)[0], self.rates.get(page, 0) < QUIET_RATE
            if now - copy.filled < lifetime_s - SLACK_S:
                if copy.latest > purges.sound_at:
                    return None
                return False, quiet, copy.filled if purges.losses else -copy.filled
            just_expired = (
                lifetime_s + 2 * SLACK_S < now - copy.latest < (CONFIRMED_WITHIN * lifetime_s)
            )
            return (True, quiet, copy.earliest) if unconfirmed and just_expired else None

        merits = {
            page: found
            for page, copy in cache.copies.items()
            if page not in self.asked and page not in self.barred and (found := merit(page, copy))
        }
        return max(merits, key=merits.__getitem__, default=None)

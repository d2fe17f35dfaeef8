"""How much the warmer may do, and how much a page must promise for a share of that."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import exp

from pagecast.warming.copies import Effect
from pagecast_models.core.units import WINDOW_S

ADVANCE = 10  # renders and requests that a new warmer has before it has earned any
LEAST_SAVINGS = 20  # renders that may be saved up on the quietest site
SAVED_LIFETIMES = 3  # otherwise, the earnings of so many lifetimes, or minutes if that is more
MOST_SAVED_REQUESTS = 1000
LEAST_VIEWS = 0.03  # expected while its copy lasts; a page with fewer is never fetched
PRICE_SWING = 2  # by this factor more is asked when savings are empty, and less when full
PRICE_EVERY_S = 600  # the price is an average over about this long


@dataclass
class Budget:
    """Two token buckets. Visitors' renders earn renders, and their views earn requests.

    A price, in expected views, keeps the renders for the pages that promise most. It is the one at
    which the forecast pages would use up the income.
    """

    origin_share: float
    requests_a_view: float
    effect: Effect
    requests: float = ADVANCE
    price: float = 0
    _allowed: float = ADVANCE  # renders, in all
    _unpaid: float = ADVANCE
    _owed: float = 0
    _counted: int = 0  # of the unwarmed renders
    _recent: float = 0  # earnings, and the time in which they were made, both decayed
    _recent_s: float = 0
    _priced_s: float = 0

    @property
    def renders(self) -> float:
        return self._allowed - self.effect.renders_added - self._owed

    @property
    def least_views(self) -> float:
        """What a page must promise now."""
        fullness = max(min(self.renders, self.requests) / self._capacity, 0)
        swing: float = PRICE_SWING ** (1 - 2 * fullness)
        return max(self.price * swing, LEAST_VIEWS)

    @property
    def affords(self) -> bool:
        return self.renders >= 1 and self.requests >= 1

    def spend(self) -> None:
        """Any request may cause a render. One that proves a hit is given back."""
        self.requests -= 1
        self.effect.renders_added += 1

    def earn(self, views: int, elapsed_s: float, lifetime_s: float, owed: float) -> None:
        renders = self.effect.unwarmed_renders
        income, self._counted = self.origin_share * (renders - self._counted), renders
        kept = exp(-elapsed_s / (SAVED_LIFETIMES * max(lifetime_s, WINDOW_S)))
        self._recent = self._recent * kept + income
        self._recent_s = self._recent_s * kept + elapsed_s
        repaid = min(income, self._unpaid)
        self._unpaid, self._owed = self._unpaid - repaid, owed
        self._allowed += income - repaid
        self.keep(self._capacity)
        self.requests = min(self.requests, MOST_SAVED_REQUESTS) + self.requests_a_view * views

    def set_price(self, rates: Iterable[float], served_s: float, elapsed_s: float) -> None:
        """`rates` descend. A page that expects `x` views in `served_s` adds 1 / (1 + x) renders."""
        left, marginal = self._recent / self._recent_s * served_s, 0.0
        for per_s in rates:
            if (left := left - 1 / (1 + per_s * served_s)) < 0:
                marginal = per_s * served_s
                break
        # A longer `served_s` has just been learned if the price has fallen away: follow at once.
        self._priced_s = min(self._priced_s + elapsed_s, PRICE_EVERY_S) if marginal else 0
        self.price += (marginal - self.price) * elapsed_s / max(self._priced_s, elapsed_s)

    def keep(self, renders: float) -> None:
        """Give up the savings beyond `renders`."""
        self._allowed -= max(self.renders - renders, 0)

    @property
    def _capacity(self) -> float:
        return max(self._recent, LEAST_SAVINGS)

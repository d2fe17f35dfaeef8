"""How much the warmer may do, and how much a page must promise for a share of that."""

from dataclasses import dataclass
from math import exp

from pagecast.warming.cache_model import Effect
from pagecast_models.core.units import WINDOW_S

ADVANCE = 10  # renders and requests that a new warmer has before it has earned any
LEAST_SAVINGS = 20  # renders that may be saved up on the quietest site
SAVED_LIFETIMES = 2  # otherwise, the earnings of so many lifetimes, or minutes if that is more
MOST_SAVED_REQUESTS = 1000
LEAST_VIEWS = 0.03  # expected while its copy lasts; a page with fewer is never fetched
PRICE_STEP = 0.05  # the change in the price's logarithm at a record, with savings empty or full
PRICE_SWING = 2  # by this factor more is asked when savings are empty, and less when full


@dataclass
class Budget:
    """Two token buckets. Visitors' renders earn renders, and their views earn requests.

    A price keeps the renders for the pages that promise most. It is set by proportional-integral
    control, so that the bucket stays half full.
    """

    origin_share: float
    requests_a_view: float
    effect: Effect
    requests: float = ADVANCE
    price: float = LEAST_VIEWS
    _allowed: float = ADVANCE  # renders, in all
    _unpaid: float = ADVANCE
    _owed: int = 0
    _has_spent: bool = False  # since the last record
    _recent: float = 0  # earnings
    _counted: int = 0  # of the unwarmed renders

    @property
    def renders(self) -> float:
        return self._allowed - self.effect.renders_added - self._owed

    @property
    def least_views(self) -> float:
        """What a page must promise now."""
        swing: float = PRICE_SWING ** (1 - 2 * self._fullness)
        return max(self.price * swing, LEAST_VIEWS)

    @property
    def affords(self) -> bool:
        return self.renders >= 1 and self.requests >= 1

    def spend(self) -> None:
        """Any request may cause a render. One that proves a hit is given back."""
        self.requests, self._has_spent = self.requests - 1, True
        self.effect.renders_added += 1

    def earn(self, views: int, elapsed_s: float, lifetime_s: float, owed: int) -> None:
        renders = self.effect.unwarmed_renders
        income, self._counted = self.origin_share * (renders - self._counted), renders
        saved_s = SAVED_LIFETIMES * max(lifetime_s, WINDOW_S)
        self._recent = self._recent * exp(-elapsed_s / saved_s) + income
        repaid = min(income, self._unpaid)
        self._unpaid, self._owed = self._unpaid - repaid, owed
        self._allowed += income - repaid
        self.keep(self._capacity)
        self.requests = min(self.requests, MOST_SAVED_REQUESTS) + self.requests_a_view * views
        step = PRICE_STEP * (1 - 2 * self._fullness)
        if step < 0 or self._has_spent:  # a price that nobody pays must not wind up
            self.price = max(self.price * exp(step), LEAST_VIEWS)
        self._has_spent = False

    def keep(self, renders: float) -> None:
        """Give up the savings beyond `renders`."""
        self._allowed -= max(self.renders - renders, 0)

    @property
    def _capacity(self) -> float:
        return max(self._recent, LEAST_SAVINGS)

    @property
    def _fullness(self) -> float:
        return max(min(self.renders, self.requests) / self._capacity, 0)

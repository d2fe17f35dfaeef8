"""The views of the last few minutes, page by page, and the rates from before them."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Floats, Ids, Ints, Shared
from pagecast_models.core.keys import values_at
from pagecast_models.core.sorting import ranked
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.half_lives import QUARTER, TINY
from pagecast_models.stats.tally import NO_VIEWS, ViewTally

KEPT_MINUTES = 8


@dataclass
class MinuteViews:
    pages: Ids  # sorted
    views: Ints


_NO_VIEWS = MinuteViews(NO_VIEWS.pages, NO_VIEWS.views)


@dataclass
class RecentViews:
    """Decayed counts tell a rate, but not the shape of a rise. Outages are left out."""

    minutes: list[Shared[MinuteViews]] = field(default_factory=list)  # oldest first

    def __len__(self) -> int:
        return len(self.minutes)

    def add(self, start: int, end: int, tally: ViewTally) -> None:
        start = max(start, end - KEPT_MINUTES * WINDOW_S)
        added = [_NO_VIEWS] * ((end - start) // WINDOW_S)
        for minute, pages, views in tally.by_window(start):
            added[(minute - start) // WINDOW_S] = MinuteViews(pages, views)
        self.minutes = [*self.minutes, *added][-KEPT_MINUTES:]

    def amend(self, ago: int, pages: Ids, views: Ints) -> None:
        """Add to the views of the minute that is `ago` minutes before the latest."""
        if 0 <= ago < len(self.minutes):
            old = self.minutes[-1 - ago]
            self.minutes[-1 - ago] = MinuteViews(
                *summed_by_page(old.pages, old.views, pages, views)
            )

    def views(self, ids: Ids) -> Floats:
        """As [page, minute]."""
        return np.array([values_at(ids, minute.pages, minute.views) for minute in self.minutes]).T

    def totals(self) -> Floats:
        return np.array([minute.views.sum() for minute in self.minutes], float)


def summed_by_page(pages: Ids, views: Ints, others: Ids, change: Ints) -> tuple[Ids, Ints]:
    """The pages that have any views once `change` is added, in order; and their views."""
    pages, place = ranked(np.concatenate([pages, others]))
    views = np.bincount(place, np.concatenate([views, change])).astype(np.int64)
    return pages[views > 0], views[views > 0]


def earlier_rate(counts: Floats, exposure_s: Floats, half_life: int) -> Floats:
    """The rate a second at a long half-life, with the last quarter of an hour or so taken out.

    So a surge that has just begun hardly raises it. `counts` is [half-life, page].
    """
    earlier = np.maximum(counts[half_life] - counts[QUARTER], 0)
    return earlier / (exposure_s[half_life] - exposure_s[QUARTER] + TINY)  # type: ignore[no-any-return]

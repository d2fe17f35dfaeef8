"""Visitors who are on a page now, and how likely they are to click soon."""

from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from pagecast_models.arrays import Floats, Ints
from pagecast_models.warming.moves import FOLLOWED_TICKS
from pagecast_models.warming.pairs import Pairs

AHEAD_TICKS = 4
_STAYS = np.arange(2 * (FOLLOWED_TICKS + AHEAD_TICKS + 1))  # numbered as `Moves.stay` is
_STAGE = np.digitize(_STAYS // 2, [3, 7])  # just opened, being read, long open
_STAGES = 3
_AHEAD = _STAYS[: 2 * (FOLLOWED_TICKS + 1)] + 2 * np.arange(AHEAD_TICKS)[:, None]  # [tick, stay]
_PRIOR_HAZARD = 0.25 / (1 + _STAYS // 2)
_PRIOR_READERS = 10
_PRIOR_CLICKS = 4


@dataclass
class Readers:
    """A proportional-hazards model: the site's chance of a click by stay, times a page's factor.

    Those who have left the site look like readers who never click, so they need no other model.
    """

    # (tick, twice the page plus one for an arrival): visitors who have not clicked since
    present: Pairs = field(default_factory=lambda: Pairs.empty(1))
    clicks: Floats = field(default_factory=lambda: np.zeros(len(_STAYS)))  # by stay
    exposed: Floats = field(default_factory=lambda: np.zeros(len(_STAYS)))
    seen: Floats = field(default_factory=lambda: np.zeros((0, _STAGES)))  # clicks, by page
    expected: Floats = field(default_factory=lambda: np.zeros((0, _STAGES)))  # by the site's hazard

    def __len__(self) -> int:
        return len(self.present.keys)

    def enter(self, tick: int, page: Ints, arrived: Ints, views: Ints) -> None:
        self.present.add(tick, 2 * page + arrived, views)

    def leave(self, tick: int, source: Ints, stay: Ints, views: Ints) -> None:
        """Learn from who clicked in this tick, and who did not."""
        at, found = self.present.find(tick - (stay >> 1), 2 * source + (stay & 1))
        left = np.bincount(at[found], views[found], len(self))
        page, stay = self._places(tick)
        readers = self.present.weights[:, 0]

        # Who came within the tick was not there to be predicted.
        exposed, clicks = readers * (stay > 1), left * (stay > 1)
        cell = page * _STAGES + _STAGE[stay]
        np.add.at(self.expected.reshape(-1), cell, exposed * self._hazard()[stay])
        np.add.at(self.seen.reshape(-1), cell, clicks)
        self.exposed += np.bincount(stay, exposed, len(_STAYS))
        self.clicks += np.bincount(stay, clicks, len(_STAYS))

        readers -= left
        self.present.keep((readers > 0) & (stay < 2 * FOLLOWED_TICKS))

    def predict(self, tick: int) -> tuple[Ints, Floats, float]:
        """Pages, their clicks in the AHEAD_TICKS from `tick`, and the first tick's share of all."""
        page, stay = self._places(tick)
        seen, expected = _totals(self.seen, page), _totals(self.expected, page)
        overall = (seen + _PRIOR_CLICKS) / (expected + _PRIOR_CLICKS)
        cell = page * _STAGES + _STAGE[stay]
        seen, expected = self.seen.take(cell), self.expected.take(cell)
        factor = (seen + _PRIOR_CLICKS * overall) / (expected + _PRIOR_CLICKS)
        hazard = self._hazard()[_AHEAD].take(stay, axis=1)
        hazard *= factor
        readers = self.present.weights[:, 0]
        clicks = readers * -np.expm1(-hazard.sum(0))
        return page, clicks, float((readers * hazard[0]).sum() / (clicks.sum() or 1))

    def forget(self, kept: float) -> None:
        for counts in self.clicks, self.exposed, self.seen, self.expected:
            counts *= kept

    def grow(self, pages: int) -> None:
        blank = np.zeros((pages, _STAGES))
        self.seen, self.expected = np.vstack([self.seen, blank]), np.vstack([self.expected, blank])

    def renumber(self, numbers: Ints) -> None:
        """Pages get new numbers, in the same order; -1 drops one."""
        self.seen, self.expected = self.seen[numbers >= 0], self.expected[numbers >= 0]
        place = self.present.right
        self.present.rename(self.present.left, 2 * numbers[place >> 1] + (place & 1))

    def _hazard(self) -> Floats:
        return (self.clicks + _PRIOR_READERS * _PRIOR_HAZARD) / (self.exposed + _PRIOR_READERS)

    def _places(self, tick: int) -> tuple[Ints, Ints]:
        place, ticks = self.present.right, np.minimum(tick - self.present.left, FOLLOWED_TICKS)
        return place >> 1, 2 * ticks + (place & 1)


def _totals(by_stage: Floats, page: Ints) -> Floats:
    """`by_stage[page].sum(1)`, which is slow for so few columns."""
    totals: Floats = reduce(np.add, by_stage.take(page, axis=0).T)
    return totals

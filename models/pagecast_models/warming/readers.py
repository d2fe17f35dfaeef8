"""Visitors who are on a page now, and how likely they are to click soon."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.core.keys import LOW_BITS, pack, unpack
from pagecast_models.warming.moves import FOLLOWED_TICKS

AHEAD_TICKS = 4
_STAYS = np.arange(2 * (FOLLOWED_TICKS + AHEAD_TICKS + 1))  # numbered as `Moves.stay` is
_STAGE = np.digitize(_STAYS // 2, [3, 7])  # just opened, being read, long open
_STAGES = 3
_STAY_LIMIT = 2 * (FOLLOWED_TICKS + 1)
_AHEAD = _STAYS[:_STAY_LIMIT] + 2 * np.arange(AHEAD_TICKS)[:, None]  # [tick, stay]
_PRIOR_HAZARD = 0.25 / (1 + _STAYS // 2)
_PRIOR_READERS = 10
_PRIOR_CLICKS = 4


@dataclass
class Readers:
    """A proportional-hazards model: the site's chance of a click by stay, times a page's factor.

    Those who have left the site look like readers who never click, so they need no other model.
    """

    # Visitors who have not clicked since, by (stay as of the next tick, page), sorted
    keys: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    present: Floats = field(default_factory=lambda: np.zeros(0))
    clicks: Floats = field(default_factory=lambda: np.zeros(len(_STAYS)))  # by stay
    exposed: Floats = field(default_factory=lambda: np.zeros(len(_STAYS)))
    seen: Floats = field(default_factory=lambda: np.zeros((_STAGES, 0)))  # clicks, by page
    expected: Floats = field(default_factory=lambda: np.zeros((_STAGES, 0)))  # by the site's hazard

    def __len__(self) -> int:
        return len(self.keys)

    def expose(self) -> None:
        """Begin a tick, in which everyone present has a chance to click."""
        stays, _, cells, hazard = self._places
        np.add.at(self.expected.reshape(-1), cells, self.present * hazard[stays])
        self.exposed += np.bincount(stays, self.present, len(_STAYS))

    def enter(self, entered: Floats) -> None:
        """Take the tick's views, as [by a click or on arrival, page]."""
        new = (entered.reshape(-1) > 0).nonzero()[0]
        self.keys = np.concatenate([pack(*np.divmod(new, entered.shape[1])), self.keys])
        self.present = np.concatenate([entered.take(new), self.present])

    def leave(self, source: Ints, stay: Ints, views: Ints) -> None:
        """Learn from those who clicked in the tick."""
        keys = pack(stay, source)
        at = self.keys[:-1].searchsorted(keys)
        left = np.where(self.keys[at] == keys, views, 0.0)
        np.subtract.at(self.present, at, left)
        left[stay < 2] = 0  # who came within the tick was not there to be predicted
        np.add.at(self.seen.reshape(-1), _STAGE[stay] * self.seen.shape[1] + source, left)
        self.clicks += np.bincount(stay, left, len(_STAYS))

    def wait(self, ticks: int) -> None:
        self.keys += 2 * min(ticks, _STAY_LIMIT) << LOW_BITS
        self._keep((self.present > 0) & (self.keys < _STAY_LIMIT << LOW_BITS))

    def predict(self) -> tuple[Floats, float]:
        """Each page's clicks in the next AHEAD_TICKS, and the first tick's share of all."""
        stays, pages, cells, hazard = self._places
        overall = (self.seen.sum(0) + _PRIOR_CLICKS) / (self.expected.sum(0) + _PRIOR_CLICKS)
        factor = self.seen + _PRIOR_CLICKS * overall
        factor = (factor / (self.expected + _PRIOR_CLICKS)).take(cells)
        clicks = self.present * -np.expm1(factor * (-hazard[_AHEAD].sum(0))[stays])
        first = (self.present * factor * hazard[stays]).sum()
        by_page = np.bincount(pages, clicks, len(overall)).astype(float, copy=False)
        return by_page, float(first / (clicks.sum() or 1))

    def forget(self, kept: float) -> None:
        for counts in self.clicks, self.exposed, self.seen, self.expected:
            counts *= kept
        vars(self).pop("_places", None)

    def grow(self, pages: int) -> None:
        blank = np.zeros((_STAGES, pages))
        self.seen, self.expected = np.hstack([self.seen, blank]), np.hstack([self.expected, blank])
        vars(self).pop("_places", None)

    def renumber(self, numbers: Ints) -> None:
        """Pages get new numbers, in the same order; -1 drops one."""
        kept, (stay, page) = numbers >= 0, unpack(self.keys)
        self.seen, self.expected = self.seen.compress(kept, 1), self.expected.compress(kept, 1)
        self.keys = pack(stay, numbers[page])
        self._keep(kept[page])

    @cached_property
    def _places(self) -> tuple[Ints, Ints, Ints, Floats]:
        """Each row's stay, page and cell of `seen`; and the site's hazard by stay."""
        stays, pages = unpack(self.keys)
        hazard = (self.clicks + _PRIOR_READERS * _PRIOR_HAZARD) / (self.exposed + _PRIOR_READERS)
        return stays, pages, (_STAGE * self.seen.shape[1])[stays] + pages, hazard

    def _keep(self, kept: Bools) -> None:
        self.keys, self.present = self.keys[kept], self.present[kept]
        vars(self).pop("_places", None)

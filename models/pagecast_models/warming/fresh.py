"""Pages that were just uploaded, and the views that such pages get at each age."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Floats, Ints

FRESH_TICKS = 240
MAX_FRESH = 10_000
_AGE_GROUP = np.digitize(np.arange(FRESH_TICKS + 1), [3, 5, 9, 17, 33, 65, 129])
_PRIOR_VIEWS = 0.25 * 0.6 ** np.arange(_AGE_GROUP[-1] + 1)  # a tick: enough to be tried
_PRIOR_TICKS = 20


@dataclass
class Fresh:
    page: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    since: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    views: Floats = field(default_factory=lambda: np.zeros(len(_PRIOR_VIEWS)))  # by age group
    ticks: Floats = field(default_factory=lambda: np.zeros(len(_PRIOR_VIEWS)))

    def __len__(self) -> int:
        return len(self.page)

    def announce(self, tick: int, pages: Ints) -> None:
        self.page = np.append(self.page, pages)[-MAX_FRESH:]
        self.since = np.append(self.since, np.full(len(pages), tick))[-MAX_FRESH:]

    def learn(self, tick: int, views_by_page: Floats) -> None:
        group = self._groups(tick)
        self.views += np.bincount(group, views_by_page[self.page], len(self.views))
        self.ticks += np.bincount(group, minlength=len(self.ticks))
        young = tick - self.since < FRESH_TICKS
        self.page, self.since = self.page[young], self.since[young]

    def predict(self, tick: int, out: Floats) -> None:
        """Write the views expected in `tick` into `out`, by page."""
        by_group = (self.views + _PRIOR_TICKS * _PRIOR_VIEWS) / (self.ticks + _PRIOR_TICKS)
        np.maximum.at(out, self.page, by_group[self._groups(tick)])

    def forget(self, kept: float) -> None:
        self.views *= kept
        self.ticks *= kept

    def renumber(self, numbers: Ints) -> None:
        page = numbers[self.page]
        self.page, self.since = page[page >= 0], self.since[page >= 0]

    def _groups(self, tick: int) -> Ints:
        return _AGE_GROUP[np.minimum(tick - self.since, FRESH_TICKS)]

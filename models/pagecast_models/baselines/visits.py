"""Visit counts from each page's own recent past. Both models learn a minute at a time."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Floats, Ids, Ints
from pagecast_models.core.decay import decay
from pagecast_models.core.units import WINDOW_S

HALF_LIVES_S = (300, 900, 1800, 3600, 7200, 21_600)


def pick(known: Ids, values: Floats | Ints, pages: Ids) -> Floats:
    """The values of `pages`, 0 if unknown. `known` is sorted, and labels the last axis."""
    if not len(known):
        return np.zeros((*values.shape[:-1], len(pages)))
    at = known.searchsorted(pages) % len(known)
    return np.where(known[at] == pages, values[..., at], 0.0)


@dataclass
class LastWindow:
    """As many views as in the stretch of equal length that has just ended."""

    longest_s: int = 3600
    minutes: list[tuple[Ids, Ints]] = field(default_factory=list)

    def learn(self, pages: Ids, views: Ints) -> None:
        self.minutes.append((pages, views))
        del self.minutes[: -self.longest_s // WINDOW_S]

    def forecast(self, pages: Ids, horizon_s: int) -> Floats:
        recent = self.minutes[-horizon_s // WINDOW_S :]
        return sum((pick(*minute, pages) for minute in recent), np.zeros(len(pages)))


@dataclass
class MovingAverages:
    """Exponentially weighted rates, one for each half-life. The quietest pages are forgotten."""

    half_lives_s: tuple[int, ...] = HALF_LIVES_S
    max_pages: int = 2000
    minutes: int = 0
    pages: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))  # sorted
    rates: Floats = field(default_factory=lambda: np.zeros((0, 0)))  # [half-life, page], a minute

    def learn(self, pages: Ids, views: Ints) -> None:
        """`pages` is sorted, without repeats."""
        if not self.minutes:
            self.rates = np.zeros((len(self.half_lives_s), 0))
        self.minutes += 1
        self._admit(pages)
        keep = decay(WINDOW_S, np.array(self.half_lives_s)[:, None])
        gain = (1 - keep) / (1 - keep**self.minutes)  # the first minutes weigh equally
        self.rates *= 1 - gain
        self.rates[:, self.pages.searchsorted(pages)] += gain * views
        if len(self.pages) > self.max_pages:
            kept = np.sort(self._ranking()[: self.max_pages // 2])
            self.pages, self.rates = self.pages[kept], self.rates[:, kept]

    def forecast(self, pages: Ids, horizon_s: int) -> Floats:
        """One row for each half-life."""
        return pick(self.pages, self.rates, pages) * (horizon_s / WINDOW_S)

    def busiest(self, top: int) -> Ids:
        return self.pages[self._ranking()[:top]]

    def _ranking(self) -> Ints:
        return np.argsort(-self.rates.max(axis=0, initial=0), kind="stable")

    def _admit(self, pages: Ids) -> None:
        new = pages[self.pages.searchsorted(pages) == self.pages.searchsorted(pages, "right")]
        if len(new):
            at = self.pages.searchsorted(new)
            self.pages = np.insert(self.pages, at, new)
            self.rates = np.insert(self.rates, at, 0, axis=1)

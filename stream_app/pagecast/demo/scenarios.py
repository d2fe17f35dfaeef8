"""Simulated sites and surges that page forecasts tend to get wrong, for tests and benchmarks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pagecast.demo.simulate import FRONTS, NewsSite, rhythm
from pagecast.events import Event, Events, Kind
from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.decay import decay
from pagecast_models.core.units import DAY_S, HOUR_S

# For `NewsSite.surge_shape`: the share of the peak rate at each minute of a surge.
SURGES: dict[str, Callable[[Floats], Floats]] = {
    "S-curve": lambda minutes: 1 / (1 + np.exp((10 - np.minimum(minutes, 60)) / 2)),
    "step": lambda minutes: np.ones(len(minutes)),
    "decaying burst": lambda minutes: decay(minutes, half_life=5),
}

ARTICLE_SHARE = 0.55  # of a `NewsSite`'s views
PROMOTED_AGE_S = (3 * HOUR_S, 25 * HOUR_S)
PROMOTED_SHARE = (0.04, 0.16)  # of the site's views
PROMOTED_FOR_S = (1200, 4800)


@dataclass
class FrontPageSite(NewsSite):
    """A news site whose editors put older stories on the front page, all day long.

    A promoted story takes its readers from the other stories, so the site's total does not move.
    The defaults give 60 to 490 views a minute.
    """

    sessions_per_minute: float = 100
    promotions_per_day: float = 33

    def __post_init__(self) -> None:
        super().__post_init__()
        self._promoted: list[tuple[int, float, float, float]] = []  # article, start, end, share

    def _block(self, start: int) -> list[Events]:
        rng, age_s = self._rng, start - self._born
        old = np.flatnonzero((PROMOTED_AGE_S[0] < age_s) & (age_s < PROMOTED_AGE_S[1]))
        self._promoted = [promotion for promotion in self._promoted if promotion[2] > start]
        for _ in range(rng.poisson(self.promotions_per_day * rhythm(start) * 600 / DAY_S)):
            begins = start + rng.uniform(0, 600)
            ends, share = begins + rng.uniform(*PROMOTED_FOR_S), rng.uniform(*PROMOTED_SHARE)
            free = np.setdiff1d(old, [promotion[0] for promotion in self._promoted])
            self._promoted.append((int(rng.choice(free)), begins, ends, share))
        return super()._block(start)

    def _articles(self, time: Floats, section: Ints | None = None) -> Ints:
        chosen, draw = super()._articles(time, section), self._rng.random(len(time))
        for article, begins, ends, share in self._promoted:
            width = np.where((begins <= time) & (time < ends), share / ARTICLE_SHARE, 0)
            chosen[(draw >= 0) & (draw < width)] = article + len(FRONTS)
            draw -= width
        return chosen


def without_feed(events: Events) -> Events:
    """The requests alone, as on a site that does not report its uploads."""
    return events[events.kind < Kind.UPLOAD]


def catalogue(
    start: int, hours: int, seed: int = 0, sessions_per_minute: float = 6, items: int = 2_000_000
) -> Events:
    """The views of a shop with so many items that most are seen only once.

    Sessions begin on an item or on the home page, and go on to items. Popularity follows
    Zipf's law, with an exponent of 0.8.
    """
    rng, events = np.random.default_rng(seed), []
    for minute in range(start, start + hours * HOUR_S, 60):
        for session in range(rng.poisson(sessions_per_minute * rhythm(minute))):
            depth = rng.geometric(0.5)
            ranks = (1 + rng.random(depth) * (items**0.2 - 1)) ** 5
            pages = [f"/item/{int(rank)}" for rank in ranks]
            if rng.random() < 0.2:
                pages[0] = "/"
            times = minute + rng.uniform(0, 60) + np.cumsum(rng.lognormal(3.5, 0.9, depth))
            visitor = f"{minute}-{session}"
            events += [
                Event(time, visitor=visitor, page=page)
                for time, page in zip(np.floor(times).tolist(), pages, strict=True)
            ]
    return Events.of(sorted(events))

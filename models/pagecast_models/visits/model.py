"""The visit model of one site: `learn` a window, then `forecast`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.distributions import Amount, variance_of
from pagecast_models.core.keys import largest
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.half_lives import HOUR
from pagecast_models.stats.site import StatsReader
from pagecast_models.stats.tally import ViewTally
from pagecast_models.visits.blend import Blend, Lesson
from pagecast_models.visits.hints import Hints, Prospect
from pagecast_models.visits.outlook import Outlook
from pagecast_models.visits.rhythm import Rhythm

LESSONS_S = {60: 600, 300: 600, 600: 600, 3600: 3600}  # horizon: time between its lessons
USUAL_HORIZONS_S = (60, 300, 600)  # worked out together, since one pass gives them all
YOUNG_WINDOWS = 720  # until then, lessons come twice as often
LESSON_PAGES = 400
MOST_CORRECTION = 4  # the factor by which hints can lower a forecast


@dataclass
class VisitModel(StatsReader):
    time: int = 0  # the end of the latest window that it learned from
    rhythm: Rhythm = field(default_factory=Rhythm)
    blends: list[Blend] = field(default_factory=lambda: list(map(Blend, LESSONS_S)))

    def learn(self, tally: ViewTally) -> None:
        """Learn from the window that the statistics have just counted."""
        stats, end = self.stats, self.stats.time
        self.drop_caches()
        if stats.in_outage or end != self.time + WINDOW_S:
            self._drop_lessons()
        if stats.in_outage:
            return
        self.time = end
        self.rhythm.learn(end - WINDOW_S, int(tally.views.sum()))

        for blend in self.blends:
            blend.learn(end, tally.pages, tally.views)
        haste = 2 if stats.windows < YOUNG_WINDOWS else 1
        due = [blend for blend in self.blends if end * haste % LESSONS_S[blend.horizon_s] == 0]
        if due and len(stats.pages):
            self._set_lessons(due)

    @cached_property
    def outlook(self) -> Outlook:
        return Outlook(self.stats)

    def forecast(self, horizons_s: Sequence[float]) -> list[Floats]:
        """For each horizon, the expected views of each page."""
        means = self._means
        if missing := set(horizons_s) - means.keys():
            if self.stats.in_outage:  # nobody is in sight, so the chain has nowhere to start
                means |= {horizon_s: self.outlook.rates[HOUR] * horizon_s for horizon_s in missing}
            else:
                self._blend(sorted(missing.union(USUAL_HORIZONS_S) - means.keys()))
        return [means[horizon_s] for horizon_s in horizons_s]

    def total(self, horizon_s: float) -> tuple[float, float]:
        """The mean and variance of the site's views, with those of pages beyond the cap."""
        unlisted = _between([blend.unlisted for blend in self.blends], horizon_s)
        listed = float(self.forecast([horizon_s])[0].sum())
        mean = listed * (1 + unlisted) + self.outlook.beyond_per_s * horizon_s
        terms = _between([blend.total.terms for blend in self.blends], horizon_s)
        return mean, variance_of(mean, terms)

    def variance(self, mean: Floats, horizon_s: float) -> Floats:
        """The variance of pages' views with these means."""
        terms = _between([blend.pages.terms for blend in self.blends], horizon_s)
        return variance_of(mean, terms)

    @cached_property
    def _hints(self) -> Hints:
        return Hints(self.outlook, self.stats.cold_start, self.rhythm)

    @cached_property
    def _means(self) -> dict[float, Floats]:
        return {}

    def _blend(self, horizons_s: list[float]) -> Prospect:
        """Work out forecasts. Returns what they were made of."""
        prospect, learned = self._hints.at(horizons_s), [blend.weights for blend in self.blends]
        weights = np.array([_between(learned, horizon_s) for horizon_s in horizons_s])
        views = prospect.views
        means = np.maximum(views + prospect.correction(weights), views / MOST_CORRECTION)
        self._means.update(zip(horizons_s, means, strict=True))
        return prospect

    def _set_lessons(self, blends: list[Blend]) -> None:
        horizons_s: list[float] = sorted({*USUAL_HORIZONS_S, *(b.horizon_s for b in blends)})
        prospect, ids = self._blend(horizons_s), self.stats.pages.ids
        for blend in blends:
            horizon_s = blend.horizon_s
            mean, row = self._means[horizon_s], horizons_s.index(horizon_s)
            at, (total, _) = np.sort(largest(mean, LESSON_PAGES)), self.total(horizon_s)
            made = prospect.views[row, at], prospect.hints(row, at), mean[at], total
            blend.waiting.append(Lesson(self.time + horizon_s, ids[at], *made, np.zeros(len(at))))

    def _drop_lessons(self) -> None:
        for blend in self.blends:
            blend.waiting.clear()

    def drop_caches(self) -> None:
        """They are larger than the state, and change no result."""
        for name in ("outlook", "_hints", "_means"):
            vars(self).pop(name, None)


def _between(values: Sequence[Amount], horizon_s: float) -> Amount:
    """Interpolate what has been learned at a few horizons."""
    at, past = _place_among_lessons(horizon_s)
    return values[int(at)] * (1 - past) + values[int(at) + 1] * past if past else values[int(at)]


@lru_cache(maxsize=64)
def _place_among_lessons(horizon_s: float) -> tuple[float, float]:
    return divmod(float(np.interp(horizon_s, list(LESSONS_S), range(len(LESSONS_S)))), 1)

"""The visit model of one site: `learn` some windows, then ask for a `forecast`.

A forecast is the Markov chain's, corrected by a ridge regression on features, calibrated by class
of page, and then scaled down if it exceeds the traffic forecast.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.distributions import variance_of
from pagecast_models.core.keys import largest
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.half_lives import HOUR, KEEP, QUARTER, exposure_s
from pagecast_models.stats.site import StatsReader
from pagecast_models.stats.tally import ViewTally
from pagecast_models.visits import calibration
from pagecast_models.visits.calibration import UNSEEN, ClassFactors, classify
from pagecast_models.visits.drift import turn
from pagecast_models.visits.estimates import Estimates
from pagecast_models.visits.features import PageFeatures
from pagecast_models.visits.ranges import PredictedViews
from pagecast_models.visits.surges import Surges
from pagecast_models.visits.traffic import TrafficAhead
from pagecast_models.visits.training import Example, Horizon

TRAINED_S = {60: 600, 300: 600, 600: 600, 3600: 3600}  # horizon: the time between its examples
USUAL_HORIZONS_S = (60, 300, 600)  # worked out together, since one pass gives them all
YOUNG_WINDOWS = 720  # until then, examples come twice as often
# A quiet site's examples wait for views, so that their cost follows the traffic. The first waits
# for more, since until then the priors would outweigh it.
FIRST_EXAMPLE_VIEWS, EXAMPLE_VIEWS = 500, 20
EXAMPLE_PAGES = 400
FEW_NEW_PAGES = 20  # in a quarter of an hour: too few to tell a change in their rate
MOST_CORRECTION = 4  # the factor by which the features can lower a forecast


class Means(NamedTuple):
    """Expected views within one horizon, before the traffic forecast's ceiling."""

    pages: Floats
    total: float  # with those of the pages that are not known yet, or are beyond the cap


@dataclass
class VisitModel(StatsReader):
    """Its fields start at priors that forecast well, so a new one is ready when its stats are."""

    time: int = 0  # the end of the latest window that it learned from
    windows: int = 0  # that it learned from
    awaited_views: int = FIRST_EXAMPLE_VIEWS  # before the next example
    horizons: list[Horizon] = field(default_factory=lambda: list(map(Horizon, TRAINED_S)))
    calibration: ClassFactors = field(default_factory=ClassFactors)
    traffic: TrafficAhead = field(default_factory=TrafficAhead)  # see `read_traffic`
    traffic_at: int = 0

    def __post_init__(self) -> None:
        # Its owner sets it. Training needs only the usual traffic, so the mean is optional.
        self.ask_traffic: Callable[[bool], TrafficAhead] = lambda with_mean: TrafficAhead()

    @property
    def examples_every_s(self) -> int:
        return min(TRAINED_S.values()) // self._haste

    def learn(self, start: int, tally: ViewTally) -> None:
        """Learn from the windows since `start`, which the statistics have just counted."""
        stats, end = self.stats, self.stats.time
        self.drop_caches()
        if stats.in_outage or start != self.time:  # what came of them is not known
            self.calibration.trial = None
            for horizon in self.horizons:
                horizon.waiting.clear()
        if stats.in_outage:
            return
        self.time, self.windows = end, self.windows + (end - start) // WINDOW_S
        self.awaited_views -= int(tally.views.sum())
        self.calibration.learn(end, tally)
        for horizon in self.horizons:
            horizon.learn(end, tally)
        if self.awaited_views <= 0 and end % self.examples_every_s == 0 and len(stats.pages):
            self.awaited_views = EXAMPLE_VIEWS
            self._keep_examples()

    def read_traffic(self) -> TrafficAhead:
        """This window's traffic forecast. It is made only if read, and then goes with a copy."""
        if self.traffic_at != self.stats.time:
            self.traffic, self.traffic_at = self.ask_traffic(True), self.stats.time
        return self.traffic

    @property
    def _haste(self) -> int:
        return 2 if self.windows < YOUNG_WINDOWS else 1

    @cached_property
    def estimates(self) -> Estimates:
        surges = Surges.find(self.stats, clumping=self.horizons[0].pages.terms[0])
        is_read = self.traffic_at == self.stats.time
        return Estimates(self.stats, surges, self.traffic if is_read else self.ask_traffic(False))

    def forecast(self, horizons_s: Sequence[float]) -> list[Floats]:
        """For each horizon, the expected views of each page."""
        means = zip(horizons_s, self._means(horizons_s), strict=True)
        return [pages * self._fits(horizon_s, total) for horizon_s, (pages, total) in means]

    def views(self, horizon_s: float, pages: Ints) -> PredictedViews:
        """The views of the pages at some positions, and in a last row those of the whole site."""
        ((means, total),) = self._means([horizon_s])
        mean = np.append(means[pages], total)
        variance = variance_of(mean, _between([h.pages.terms for h in self.horizons], horizon_s))
        terms = _between([horizon.total.terms for horizon in self.horizons], horizon_s)
        variance[-1], offsets = variance_of(total, terms), np.zeros((len(mean), 3))
        if len(means) and (surges := self.estimates.surges):
            found = surges.offsets(horizon_s, np.append(means[surges.pages], total)).T
            row, surge = (pages[:, None] == surges.pages).nonzero()
            offsets[row], offsets[-1] = found[surge], found[-1]
        if (fits := self._fits(horizon_s, total)) < 1:
            # A page shows a surge before the site's requests do, so the traffic forecast may be
            # the one that is wrong. Every range still reaches up to the mean that gave way, and a
            # surge keeps its median too.
            offsets[:, 0] *= fits
            offsets[:, 1] += (1 - fits) * mean * offsets.any(1)
            offsets[:, 2] += (1 - fits) * mean
        return PredictedViews(mean * fits, variance * fits, offsets)

    def drop_caches(self) -> None:
        """They are larger than the state, and change no result."""
        for name in ("estimates", "_by_horizon", "_classes", "_new_per_s"):
            vars(self).pop(name, None)

    def _fits(self, horizon_s: float, total: float) -> float:
        """The share of the site's views that fits within the forecast of its requests."""
        requests = self.read_traffic().requests(horizon_s) if total else 0
        return requests / total if total > requests else 1.0

    @cached_property
    def _by_horizon(self) -> dict[float, Means]:
        return {}

    @cached_property
    def _classes(self) -> Ints:
        return classify(self.estimates)

    def _means(self, horizons_s: Sequence[float]) -> list[Means]:
        if not len(self.stats.pages):  # a site that is known by its request counts alone
            return [Means(np.zeros(0), 0.0) for _ in horizons_s]
        known = self._by_horizon
        if (missing := set(horizons_s) - known.keys()) and self.stats.in_outage:
            for horizon_s in missing:  # nobody is in sight, so the chain has nowhere to start
                pages = self.estimates.rates[HOUR] * horizon_s
                known[horizon_s] = Means(pages, float(pages.sum()))
        elif missing:
            self._work_out(sorted(missing.union(USUAL_HORIZONS_S) - known.keys()))
        return [known[horizon_s] for horizon_s in horizons_s]

    def _work_out(self, horizons_s: list[float]) -> tuple[PageFeatures, Floats]:
        """Fill the cache. Returns the features, and the [horizon, page] views that they give."""
        features = PageFeatures.of(self.estimates, horizons_s)
        learned = [horizon.weights for horizon in self.horizons]
        weights = np.array([_between(learned, horizon_s) for horizon_s in horizons_s])
        corrected = features.views + features.correction(weights)
        corrected = np.maximum(corrected, features.views / MOST_CORRECTION)
        by_horizon = [*self.calibration.factors, self.calibration.factors[-1]]
        for horizon_s, views in zip(horizons_s, corrected, strict=True):
            factors = _between(by_horizon, horizon_s)
            pages, unseen = views * factors[self._classes], self._new_per_s * factors[UNSEEN]
            self._by_horizon[horizon_s] = Means(pages, float(pages.sum() + unseen * horizon_s))
        return features, corrected

    @cached_property
    def _new_per_s(self) -> float:
        """The rate at which pages are viewed for the first time."""
        stats = self.stats
        counts = stats.first_views * KEEP**stats.silent
        held_s = exposure_s(stats.windows + stats.silent)
        per_s = counts[QUARTER] / held_s[QUARTER]
        if counts[QUARTER] < FEW_NEW_PAGES:
            return float(per_s)
        return float(per_s * turn(counts, per_s * held_s)[0])

    def _keep_examples(self) -> None:
        every_s = {horizon_s: every_s // self._haste for horizon_s, every_s in TRAINED_S.items()}
        due = [one for one in self.horizons if self.time - one.tried_at >= every_s[one.horizon_s]]
        horizons_s: list[float] = sorted({*USUAL_HORIZONS_S, *(one.horizon_s for one in due)})
        (features, corrected), ids = self._work_out(horizons_s), self.stats.pages.ids
        surges = self.estimates.surges
        for horizon in due:
            row, means = horizons_s.index(horizon.horizon_s), self._by_horizon[horizon.horizon_s]
            at = np.sort(largest(corrected[row], EXAMPLE_PAGES))
            example = Example(
                due=self.time + horizon.horizon_s,
                ids=ids[at],
                chain=features.views[row, at],
                features=features.of_pages(row, at),
                corrected=corrected[row, at],
                mean=means.pages[at],
                calm=self._classes[at] != calibration.EXEMPT,
                total=None if surges and surges.strong[-1] else means.total,
                actual=np.zeros(len(at)),
            )
            horizon.waiting.append(example)
            horizon.tried_at = self.time
        if self.calibration.trial is None:
            unseen = self._new_per_s * calibration.HORIZONS_S
            self.calibration.begin(self.time, ids, self._classes, corrected[: len(unseen)], unseen)


def _between(values: Sequence[Floats], horizon_s: float) -> Floats:
    """Interpolate what has been learned at the trained horizons."""
    at, past = _place_among_trained(horizon_s)
    return values[int(at)] * (1 - past) + values[int(at) + 1] * past if past else values[int(at)]


@lru_cache(maxsize=64)
def _place_among_trained(horizon_s: float) -> tuple[float, float]:
    return divmod(float(np.interp(horizon_s, list(TRAINED_S), range(len(TRAINED_S)))), 1)

"""The visit model of one site: `learn` some windows, then ask for a `forecast`.

A forecast is the Markov chain's, corrected by a ridge regression on features, calibrated by class
of page, and then scaled down if it exceeds the traffic forecast.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import getitem

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.distributions import variance_of
from pagecast_models.core.keys import largest
from pagecast_models.core.units import DAY_S, WINDOW_S
from pagecast_models.stats.half_lives import DAY, HOUR, QUARTER
from pagecast_models.stats.site import StatsReader
from pagecast_models.stats.tally import ViewTally
from pagecast_models.visits import calibration
from pagecast_models.visits.calibration import UNSEEN, ClassFactors, classify
from pagecast_models.visits.drift import turn
from pagecast_models.visits.estimates import Estimates
from pagecast_models.visits.features import PageFeatures
from pagecast_models.visits.ranges import PredictedViews
from pagecast_models.visits.routing import Routings
from pagecast_models.visits.surges import Surges
from pagecast_models.visits.traffic import TrafficAhead
from pagecast_models.visits.training import TRAINED_S, Example, Horizon, between

EXAMPLES_EVERY_S = 600
USUAL_HORIZONS_S = (60, 300, 600)  # worked out together, since one pass gives them all
YOUNG_WINDOWS = 720  # until then, examples come twice as often
# A quiet site's examples are some views apart, so that their cost follows the traffic. The clock
# times them, since examples that each followed a burst would teach that all forecasts are too high.
EXAMPLE_VIEWS = 10  # at the last day's rate
MOST_AWAITED = 30  # views: so many bring the next example forward
PRACTISED_EXAMPLES, PRACTISED_SPACING = 300, 3  # by so many, both have grown this many times
MOST_WAIT_S = 7 * DAY_S
FIRST_AWAITED = 500  # until then, the priors would outweigh an example
EXAMPLE_PAGES = 400
FEW_NEW_PAGES = 20  # in a quarter of an hour: too few to tell a change in their rate
MOST_CORRECTION = 4  # the factor by which the features can lower a forecast


@dataclass
class VisitModel(StatsReader):
    """Its fields start at priors that forecast well, so a new one is ready when its stats are."""

    time: int = 0  # the end of the latest window that it learned from
    windows: int = 0  # that it learned from
    examples: int = 0  # ever kept
    awaited_views: int = FIRST_AWAITED  # the next example is due after these,
    example_at: int | None = None  # or at this time
    horizons: list[Horizon] = field(default_factory=lambda: list(map(Horizon, TRAINED_S)))
    calibration: ClassFactors = field(default_factory=ClassFactors)
    traffic: TrafficAhead = field(default_factory=TrafficAhead)  # see `read_traffic`
    traffic_at: int = 0

    def __post_init__(self) -> None:
        # Its owner sets it. Training needs only the usual traffic, so the mean is optional.
        self.ask_traffic: Callable[[bool], TrafficAhead] = lambda with_mean: TrafficAhead()
        self._routings = Routings()

    @property
    def examples_every_s(self) -> int:
        return EXAMPLES_EVERY_S // (2 if self.windows < YOUNG_WINDOWS else 1)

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
        is_due = self.awaited_views <= 0 or (self.example_at and end >= self.example_at)
        if is_due and end % self.examples_every_s == 0:
            wait_s, practice = MOST_WAIT_S, min(self.examples / PRACTISED_EXAMPLES, 1)
            spacing = 1 + practice * (PRACTISED_SPACING - 1)
            if len(stats.pages):
                self._keep_examples()
                wait_s = int(min(spacing * EXAMPLE_VIEWS / self.estimates.rates[DAY].sum(), wait_s))
            self.awaited_views = int(spacing * MOST_AWAITED)
            self.example_at = end + wait_s - self.examples_every_s

    def read_traffic(self) -> TrafficAhead:
        """This window's traffic forecast. It is made only if read, and then goes with a copy."""
        if self.traffic_at != self.stats.time:
            self.traffic, self.traffic_at = self.ask_traffic(True), self.stats.time
        return self.traffic

    @cached_property
    def estimates(self) -> Estimates:
        surges = Surges.find(self.stats, clumping=self.horizons[0].pages.terms[0])
        is_read = self.traffic_at == self.stats.time
        traffic = self.traffic if is_read else self.ask_traffic(False)
        return Estimates(self.stats, surges, traffic, self._routings)

    def forecast(self, horizons_s: Sequence[float]) -> list[Floats]:
        """For each horizon, the expected views of each page."""
        pairs = zip(horizons_s, self._means(horizons_s), strict=True)
        return [means[:-1] * self._fits(horizon_s, means) for horizon_s, means in pairs]

    def views(self, horizons_s: Sequence[float], pages: Sequence[Ints]) -> PredictedViews:
        """For each horizon in turn: the views of as many pages, and then of the whole site."""
        means, at = self._means(horizons_s), np.full((len(pages), len(pages[0]) + 1), -1)
        at[:, :-1] = pages
        mean = np.array(list(map(getitem, means, at)))
        learned = np.array([(one.pages.terms, one.total.terms) for one in self.horizons])
        terms = between(learned, horizons_s).take(at[0] < 0, 1)  # [horizon, count, term]
        views = PredictedViews(mean, variance_of(mean, terms.transpose(2, 0, 1)))
        if len(self.stats.pages) and (surges := self.estimates.surges):
            rows, views.offsets = np.append(surges.pages, -1), np.zeros((3, *at.shape))
            found = surges.offsets(np.array(horizons_s), np.array([one[rows] for one in means]))
            horizon, place, surge = (at[..., None] == rows).nonzero()
            views.offsets[:, horizon, place] = found[:, horizon, surge]
        fits = list(map(self._fits, horizons_s, means))
        return views.lowered(np.array(fits)[:, None]) if min(fits) < 1 else views

    def drop_caches(self) -> None:
        """They are larger than the state, and change no result."""
        for name in ("estimates", "_by_horizon", "_classes", "_new_per_s"):
            vars(self).pop(name, None)

    def _fits(self, horizon_s: float, means: Floats) -> float:
        """The share of the site's views that fits within the forecast of its requests."""
        total = means.item(-1)
        requests = self.read_traffic().requests(horizon_s) if total else 0
        return requests / total if total > requests else 1.0

    @cached_property
    def _by_horizon(self) -> dict[float, Floats]:
        return {}

    @cached_property
    def _classes(self) -> Ints:
        return classify(self.estimates)

    def _means(self, horizons_s: Sequence[float]) -> list[Floats]:
        """For each horizon, before the ceiling: each page's expected views, and then the site's.

        The site's include those of pages that are not known yet, or are beyond the cap.
        """
        if not len(self.stats.pages):  # a site that is known by its request counts alone
            return [np.zeros(1)] * len(horizons_s)
        known = self._by_horizon
        if (missing := set(horizons_s) - known.keys()) and self.stats.in_outage:
            per_s = self.estimates.rates[HOUR]  # nobody is in sight, so the chain cannot start
            known |= {one: np.append(per_s, per_s.sum()) * one for one in missing}
        elif missing:
            self._work_out(sorted(missing.union(USUAL_HORIZONS_S) - known.keys()))
        return [known[horizon_s] for horizon_s in horizons_s]

    def _work_out(self, horizons_s: list[float]) -> tuple[PageFeatures, Floats]:
        """Fill the cache. Returns the features, and the [horizon, page] views that they give."""
        features = PageFeatures.of(self.estimates, horizons_s)
        weights = between(np.array([horizon.weights for horizon in self.horizons]), horizons_s)
        corrected = features.views + features.correction(weights)
        corrected = np.maximum(corrected, features.views / MOST_CORRECTION)
        factors = between(self.calibration.factors, horizons_s)
        means = np.empty((len(horizons_s), len(self._classes) + 1))
        pages = np.multiply(corrected, factors.take(self._classes, 1), means[:, :-1])
        means[:, -1] = pages.sum(1) + factors[:, UNSEEN] * self._new_per_s * horizons_s
        self._by_horizon.update(zip(horizons_s, means, strict=True))
        return features, corrected

    @cached_property
    def _new_per_s(self) -> float:
        """The rate at which pages are viewed for the first time."""
        counts, held_s = self.stats.first_views * self.estimates.faded, self.estimates.exposure_s
        per_s = counts[QUARTER] / held_s[QUARTER]
        if counts[QUARTER] < FEW_NEW_PAGES:
            return float(per_s)
        return float(per_s * turn(counts, per_s * held_s)[0])

    def _keep_examples(self) -> None:
        due = [one for one in self.horizons if self.examples % TRAINED_S[one.horizon_s] == 0]
        self.examples += 1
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
                mean=means[at],
                calm=self._classes[at] != calibration.EXEMPT,
                total=None if surges and surges.strong[-1] else means.item(-1),
                actual=np.zeros(len(at)),
            )
            horizon.waiting.append(example)
        if self.calibration.trial is None:
            unseen = self._new_per_s * calibration.HORIZONS_S
            self.calibration.begin(self.time, ids, self._classes, corrected[: len(unseen)], unseen)

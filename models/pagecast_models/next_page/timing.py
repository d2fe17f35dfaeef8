"""Whether a visitor clicks again, and when.

For each bin of waits, the rate is the clicks that fell in it over the views that are old enough
to have had such a click. So a view that is still waiting counts neither as an exit nor as a stay.

The three exponentials of `stats.dwell` serve the chain, but cannot follow the shape of real waits:
seeded from them every quarter of an hour, intervals score a tenth worse on the NASA log.
"""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from pagecast_models.core.arrays import Floats, Ids
from pagecast_models.core.units import WINDOW_S
from pagecast_models.next_page import waits
from pagecast_models.next_page.facets import FOLDER, PAGE
from pagecast_models.next_page.hashing import mix
from pagecast_models.next_page.rows import KeyedRows
from pagecast_models.stats.pages import PHASES_S
from pagecast_models.stats.trails import Trails

SITE, IN_FOLDER, ON_PAGE, AT_PACE = LEVELS = range(4)
CLICKS, EXPOSED = range(2)
PRIOR_VIEWS = np.array([10, 30, 15, 50])  # the weight of the wider level, at each level
PRIOR_CLICKS = 5  # the weight of a page's waits in those of each link from it
MEMORY_VIEWS = 2000  # a row reflects at most about this many views
SEED_VIEWS = 50  # the most evidence that a rebuilt row stands for
LEAST_EXIT = 0.005  # probability
AGEING = 1.4  # a cohort's exposure is brought up to date when its age has grown this much
USUAL_CLICK_SHARE = 0.5  # of views, before any is seen

_USUAL = waits.usual() * USUAL_CLICK_SHARE
# The classes of AT_PACE: the depth of the session, and its latest wait.
_DEPTHS, _PACES_S = np.array([2, 3, 5, 10]), np.array([3, 10, 30, 100, 400, np.inf])
_WITHIN = np.linspace(1, 59, 30)[:, None] / 60  # where a view may lie in its span


@dataclass
class Cohort:
    """The views of one training batch."""

    end: int
    span_s: int
    keys: Ids
    views: Floats
    exposed: Floats  # the share of each bin that is counted already
    age_s: int = -1  # when that was


@dataclass
class Timing:
    """The first view of a session is counted apart from later ones: most exits follow it."""

    rates: KeyedRows = field(default_factory=lambda: KeyedRows.of((2, waits.BINS)))
    links: KeyedRows = field(default_factory=lambda: KeyedRows.of((waits.BINS,)))
    cohorts: list[Cohort] = field(default_factory=list)
    timeout_s: int = 1800

    def predict(self, trails: Trails, facets: Ids) -> Floats:
        """[view, bin]: the probability of a click in each bin, and last that of leaving."""
        counts = self.rates.counts[self.rates.find(_keys(trails, facets))]
        clicks, exposed = counts[:, :, CLICKS], counts[:, :, EXPOSED] + PRIOR_VIEWS[:, None, None]
        possible = waits.remaining(0, self.timeout_s)
        rates = np.empty((len(LEVELS), len(trails), waits.BINS + 1))
        for level, wider in zip(LEVELS, (None, SITE, IN_FOLDER, SITE), strict=True):
            prior = _USUAL if wider is None else rates[wider, :, :-1]
            rates[level, :, :-1] = (clicks[level] + PRIOR_VIEWS[level] * prior) / exposed[level]
        rates[..., -1] = np.maximum(1 - rates[..., :-1] @ possible, LEAST_EXIT)
        rates += 1e-9
        outcome: Floats = rates[ON_PAGE] * rates[AT_PACE] / rates[SITE]
        outcome[:, :-1] *= possible
        outcome /= outcome.sum(axis=1, keepdims=True)
        return outcome

    def survival(self, page: Ids, candidates: Ids, usual: Floats, waited_s: Floats) -> Floats:
        """[view, candidate]: the chance that a click on each link takes longer than `waited_s`."""
        counts = self.links.counts[self.links.find(mix(page, candidates))]
        weights = counts + PRIOR_CLICKS * (usual / usual.sum(axis=1, keepdims=True))[:, None]
        later = weights @ waits.remaining(waited_s, self.timeout_s)[..., None]
        chance: Floats = later[..., 0] / weights.sum(axis=2)
        return chance

    def learn_clicks(
        self, before: Trails, facets: Ids, target: Ids, wait_s: Floats, weight: Floats
    ) -> None:
        bins = waits.bin_of(wait_s)
        rows = self.rates.admit(_keys(before, facets))
        np.add.at(self.rates.counts[:, CLICKS], (rows, bins), weight)
        rows = self.links.admit(mix(before.pages[:, 0], target))
        np.add.at(self.links.counts, (rows, bins), weight)

    def learn_views(
        self, end: int, span_s: int, views: Trails, facets: Ids, stands_for: Floats
    ) -> None:
        keys, index = np.unique(_keys(views, facets).ravel(), return_inverse=True)
        self.rates.admit(keys)
        totals = np.bincount(index, np.concatenate([stands_for] * len(LEVELS))).astype(float)
        self.cohorts.append(Cohort(end, span_s, keys, totals, np.zeros(waits.BINS)))

    def seed(self, facets: Ids, views: Floats, phases: Floats) -> None:
        """Start from the dwell of some pages, given as their facets, views and [phase, page]."""
        in_bin = -np.diff(np.exp(-waits.EDGES_S / PHASES_S[:, None]))
        counts = np.ones((len(views), 2, waits.BINS))
        counts[:, CLICKS] = phases.T @ in_bin
        trails = Trails.blank(len(views))
        trails.pages[:, 0] = facets[:, PAGE]
        for trails.depth[:] in 1, 2:  # the statistics do not tell first views from later ones
            rows = self.rates.admit(_keys(trails, facets)[:AT_PACE])
            np.add.at(self.rates.counts, rows, counts * views[:, None, None])
        seen = self.rates.counts[:, EXPOSED, 0, None, None]
        self.rates.counts *= SEED_VIEWS / np.maximum(seen, SEED_VIEWS)

    def age(self, now: int, rate: float) -> None:
        """Count the bins that views have lived through, at the `rate` that clicks are sampled."""
        for cohort in self.cohorts:
            age_s = now - cohort.end
            if age_s < min(cohort.age_s * AGEING, self.timeout_s):
                continue
            exposed = _lived(age_s, cohort.span_s, self.timeout_s)
            rows = self.rates.find(cohort.keys)
            added = np.maximum(exposed - cohort.exposed, 0) * rate
            self.rates.counts[rows, EXPOSED] += cohort.views[:, None] * added
            cohort.exposed, cohort.age_s = exposed, age_s
        self.rates.counts[0] = 0  # it took the views of rows that were pruned
        self.cohorts = [cohort for cohort in self.cohorts if cohort.age_s < self.timeout_s]

    @property
    def pace(self) -> float:
        """The views a minute in the latest batch."""
        if not self.cohorts:
            return 0
        latest = self.cohorts[-1]
        return float(latest.views.sum()) / len(LEVELS) * WINDOW_S / latest.span_s

    @property
    def size(self) -> int:
        return max(len(self.rates), len(self.links))

    def decay(self, keep: float) -> None:
        views = self.rates.counts[:, EXPOSED, 0, None, None]
        self.rates.counts *= MEMORY_VIEWS / np.maximum(views, MEMORY_VIEWS / keep)
        self.links.counts *= keep

    def prune(self, limit: int) -> None:
        self.rates.prune(self.rates.counts[:, EXPOSED, 0], limit)
        self.links.prune(self.links.counts.sum(axis=1), limit)


@lru_cache(256)
def _lived(age_s: int, span_s: int, timeout_s: int) -> Floats:
    """The share of each bin that a cohort's views have lived through, `age_s` after its end."""
    lived: Floats = 1 - waits.remaining(age_s + span_s * _WITHIN, timeout_s).mean(axis=0)
    return lived


def _keys(trails: Trails, facets: Ids) -> Ids:
    """[level, view]. An unknown wait (NaN) has a pace of its own, of which nothing is learned."""
    parts = np.zeros((len(LEVELS), len(trails)), np.uint64)
    parts[IN_FOLDER], parts[ON_PAGE] = facets[:, FOLDER], trails.pages[:, 0]
    parts[AT_PACE] = _DEPTHS.searchsorted(trails.depth) * 8 + _PACES_S.searchsorted(
        trails.waits_s[:, 0]
    )
    return mix(parts, np.arange(len(LEVELS))[:, None] * 2 + (trails.depth > 1))

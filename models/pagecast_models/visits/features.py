"""What the chain leaves out. Each feature is a number of views, which a learned weight scales."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.cold_start import AGES
from pagecast_models.stats.half_lives import DAY, HOUR, HOURS, MINUTES, MOMENT
from pagecast_models.visits.drift import TRENDS
from pagecast_models.visits.estimates import Estimates

SECTION_PRIOR_VIEWS = 40  # shrinks the residual of a section with few views
FIRM_VIEWS = 500  # in the last minutes: their average then has half its full weight
MOST_BORROWED = 2  # times a tried page's own forecast: one surge can lift a section's curve
ECHO_S = 150  # how long a recent view goes on to matter


class Prior(NamedTuple):
    """A feature's weight before any training example, and its standard deviation."""

    weight: float
    deviation: float


class Base(NamedTuple):
    """The forecast that the features correct. Arrays are [horizon, page], or [horizon, 1]."""

    estimates: Estimates
    horizons_s: Floats
    clicks: Floats  # the views that clicks bring
    entries: Floats  # those that arrivals bring
    views: Floats  # both
    cold_start: Floats  # a new page's views by its section's curve, less the chain's


# A group's features are its [feature, page] factors times its [horizon, page] views. They are
# multiplied out only for the pages of a training example. An axis of length 1 stands for all.
Group: TypeAlias = tuple[Floats, Floats]
_GROUPS: list[tuple[Callable[[Base], Group], tuple[Prior, ...]]] = []
_ONE = np.ones((1, 1))
_USUAL_AND_LATELY, _SITE_MEMORIES = np.array([DAY, HOUR]), np.array([[HOURS], [HOUR], [MINUTES]])


def _features(*priors: Prior) -> Callable[[Callable[[Base], Group]], None]:
    """Register a group, with a prior for each row of its factors."""
    return lambda group: _GROUPS.append((group, priors))


@_features(
    Prior(0, 0.02),
    *(Prior(0.2, 0.1), Prior(0.35, 0.1), Prior(0.1, 0.1), Prior(0, 0.05)),
    *[Prior(0.05, 0.15)] * TRENDS,
)
def _drift_of_clicks(base: Base) -> Group:
    return base.estimates.routing.drift.signs, base.clicks


@_features(
    Prior(0, 0.02),
    *(Prior(0.25, 0.1), Prior(0.4, 0.15), Prior(0.2, 0.15), Prior(0.05, 0.05)),
    *[Prior(0.05, 0.15)] * TRENDS,
)
def _drift_of_arrivals(base: Base) -> Group:
    return base.estimates.arrivals.drift.signs, base.entries


@_features(Prior(0.05, 0.1))
def _drift_of_section(base: Base) -> Group:
    """How far the share of each page's section is from its usual one."""
    pages, rates = base.estimates.pages, base.estimates.rates.take(_USUAL_AND_LATELY, 0)
    views = pages.sections.sums(rates * base.estimates.exposure_s[HOUR])
    in_all = views.sum(1).tolist()
    usual, lately = views[0] * ((in_all[1] + 1) / (in_all[0] + 1)), views[1]
    residual = 2 * (lately - usual) / (lately + usual + SECTION_PRIOR_VIEWS)
    return residual.take(pages.sections.of)[None], base.clicks


@_features(*[Prior(0, 0.05)] * 3)
def _drift_of_site(base: Base) -> Group:
    return base.estimates.arrivals.residual[_SITE_MEMORIES], base.views


@_features(Prior(0.2, 0.15))
def _daily_rhythm(base: Base) -> Group:
    """The traffic forecast's usual rise or fall."""
    return _ONE, base.estimates.traffic.rise(base.horizons_s[:, 0].tolist()) * base.views


@_features(Prior(0, 0.03))
def _moving_average(base: Base) -> Group:
    drift = base.estimates.drift
    per_s = drift.applied(base.estimates.rates[DAY] * np.exp(drift.signs[HOUR]))
    return _ONE, per_s * base.horizons_s - base.views


@_features(Prior(0.4, 0.2))
def _last_minutes(base: Base) -> Group:
    """Their average, where it rests on many views and the very last minute agrees with it."""
    views, drift = base.estimates.pages.views[MINUTES], base.estimates.drift
    firm = views / (views + FIRM_VIEWS)
    if len(drift.moved):
        firm[drift.moved] *= 1 - drift.trust[MOMENT]
    return firm[None], base.estimates.rates[MINUTES] * base.horizons_s - base.views


@_features(Prior(0.2, 0.3))
def _cold_start(base: Base) -> Group:
    return _ONE, base.cold_start


@_features(
    Prior(0, 0.1),  # the next clicks of the quickest readers
    *(Prior(0.05, 0.05), Prior(0.1, 0.1)),  # links from pages just left: the back button, a tab
    *[Prior(0, 0.03)] * 3,  # returns to pages just left, and to those just viewed
)
def _echoes(base: Base) -> Group:
    estimates = base.estimates
    per_window = (estimates.faded * WINDOW_S / estimates.exposure_s)[MINUTES:, None]
    left = estimates.pages.departures[MINUTES:] * per_window
    linked = estimates.routing(np.concatenate([estimates.readers[:1], left]))
    viewed = estimates.rates[MINUTES : MINUTES + 1] * WINDOW_S
    return np.concatenate([linked, left, viewed]), -np.expm1(-base.horizons_s / ECHO_S)


PRIOR_WEIGHTS, PRIOR_DEVIATIONS = np.array([p for _, priors in _GROUPS for p in priors]).T


@dataclass(frozen=True)
class PageFeatures:
    """The chain's views within some horizons, and the features of every page."""

    views: Floats  # [horizon, page], before any correction
    groups: list[Group]
    applies: Floats  # [horizon, page]: the share of the correction that is made

    @classmethod
    def of(cls, estimates: Estimates, horizons_s: Sequence[float]) -> "PageFeatures":
        clicks, entries = estimates.views(horizons_s)
        views, spans_s = clicks + entries, np.array(horizons_s, float)[:, None]
        by_curve, applies = np.zeros(views.shape), np.ones(views.shape)
        base = Base(estimates, spans_s, clicks, entries, views, by_curve)
        groups = [group(base) for group, _ in _GROUPS]

        if len(estimates.stats.cold_start.followed):
            new, untried, curves = estimates.stats.uploads
            ages = np.clip(spans_s / WINDOW_S - np.arange(AGES), 0, 1)
            borrowed, own = np.array([curves @ within for within in ages]), views[:, new]
            borrow = untried & (borrowed > own)  # the chain knows too little of these
            by_curve[:, new] = np.minimum(borrowed, MOST_BORROWED * own) - own
            applies[:, new] = ~borrow
            views[:, new] = np.where(borrow, borrowed, own)
        if surges := estimates.surges:  # the weights were learned from calmer pages
            applies[:, surges.pages] *= 1 - (surges.weight * surges.from_outside)[:-1]
        return cls(views, groups, applies)

    def correction(self, weights: Floats) -> Floats:
        """The weighted sum of the features as [horizon, page]. `weights` is [horizon, feature]."""
        total, first = np.zeros(self.views.shape), 0
        for factors, views in self.groups:
            # A product for each horizon, so that its rounding does not depend on the others.
            total += (weights[:, None, first : first + len(factors)] @ factors)[:, 0] * views
            first += len(factors)
        return total * self.applies

    def of_pages(self, horizon: int, pages: Ints) -> Floats:
        """As [feature, page]."""
        features = [
            factors.take(pages, 1, mode="clip") * views[horizon].take(pages, mode="clip")
            for factors, views in self.groups
        ]
        return np.concatenate(features) * self.applies[horizon, pages]  # type: ignore[no-any-return]

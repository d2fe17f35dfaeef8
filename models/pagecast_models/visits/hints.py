"""What the chain leaves out. Each hint is a number of views, which a learned weight scales."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.cold_start import AGES, ColdStart
from pagecast_models.stats.half_lives import DAY, HOUR, HOURS, MINUTES, MOMENT
from pagecast_models.visits.drift import TRENDS, Drift
from pagecast_models.visits.outlook import Outlook
from pagecast_models.visits.rhythm import Rhythm

SECTION_PRIOR_VIEWS = 40
FIRM_VIEWS = 500  # in the last minutes: their average then has half its full say
ECHO_S = 150  # how long a recent view goes on to matter

# A hint's weight before any lesson, and how far from it the weight is likely to end.
PRIORS = np.array(
    [
        # Times the views that clicks bring
        (0, 0.02),  # 1
        *[(0.2, 0.1), (0.35, 0.1), (0.1, 0.1), (0, 0.05)],  # the page's residuals
        *[(0.05, 0.15)] * TRENDS,  # its trends
        (0.05, 0.1),  # its section's residual
        # Times the views that arrivals bring
        (0, 0.02),  # 1
        *[(0.25, 0.1), (0.4, 0.15), (0.2, 0.15), (0.05, 0.05)],  # the page's residuals
        *[(0.05, 0.15)] * TRENDS,  # its trends
        # Times all the chain's views
        *[(0, 0.05)] * 3,  # the site's residuals
        (0.2, 0.15),  # the daily rhythm
        # Other opinions, less the chain's
        (0, 0.03),  # a moving average
        (0.4, 0.2),  # the last minutes' average, where it rests on many views
        (0.2, 0.3),  # the curve of the section's uploads
        # Echoes of the last minutes
        (0, 0.1),  # next clicks of the quickest readers
        *[(0.05, 0.05), (0.1, 0.1)],  # links from pages just left: the back button, a second tab
        *[(0, 0.03)] * 3,  # returns to pages just left, and to those just viewed
    ]
)


@dataclass(frozen=True)
class Prospect:
    """The chain's views within some horizons, and the hints in groups, not multiplied out."""

    views: Floats  # [horizon, page], before any correction
    groups: list[tuple[Floats, Floats]]  # [hint, page] times [horizon, page]; or one for all pages
    heeded: Floats  # [horizon, page]: 0 where hints do not apply

    def correction(self, weights: Floats) -> Floats:
        """The sum of the hints as [horizon, page], with weights as [horizon, hint]."""
        total, first = np.zeros(self.views.shape), 0
        for factors, views in self.groups:
            # A product for each horizon, so that its rounding does not depend on the others.
            total += (weights[:, None, first : first + len(factors)] @ factors)[:, 0] * views
            first += len(factors)
        return total * self.heeded

    def hints(self, horizon: int, pages: Ints) -> Floats:
        """As [hint, page]."""
        hints = [
            factors.take(pages, 1, mode="clip") * views[horizon].take(pages, mode="clip")
            for factors, views in self.groups
        ]
        return np.concatenate(hints) * self.heeded[horizon, pages]  # type: ignore[no-any-return]


class Hints:
    def __init__(self, outlook: Outlook, debuts: ColdStart, rhythm: Rhythm) -> None:
        self._outlook, self._rhythm = outlook, rhythm
        pages, routing, arrivals = outlook.pages, outlook.routing, outlook.arrivals
        self._of_clicks = _of_drift(routing.drift, _of_section(outlook)[None])
        self._of_entries = _of_drift(arrivals.drift)
        self._of_site = arrivals.residual[[HOURS, HOUR, MINUTES], None]
        drift = outlook.drift
        self._average_per_s = outlook.rates[DAY] * drift.gain * np.exp(drift.residual[HOUR])
        self._lately_firm = pages.views[MINUTES] / (pages.views[MINUTES] + FIRM_VIEWS)
        self._lately_firm[drift.moved] *= 1 - drift.trust[MOMENT]
        self._debuts = debuts.expected(pages, outlook.exposure_s)
        per_window = (outlook.faded * WINDOW_S / outlook.exposure_s)[MINUTES:, None]
        left, viewed = pages.departures[MINUTES:] * per_window, outlook.rates[MINUTES] * WINDOW_S
        linked = routing.each(np.concatenate([outlook.readers[:1], left]))
        self._echoes = np.concatenate([linked, left, viewed[None]])

    def at(self, horizons_s: Sequence[float]) -> Prospect:
        outlook, (debuts, untried, curves) = self._outlook, self._debuts
        clicks, entries = outlook.views(horizons_s)
        views, spans_s = clicks + entries, np.array(horizons_s, float)[:, None]
        rises = np.array(self._rhythm.rises(outlook.time, horizons_s))[:, None]
        by_debut, heeded, one = np.zeros(views.shape), np.ones(views.shape), np.ones((1, 1))
        groups = [
            (self._of_clicks, clicks),
            (self._of_entries, entries),
            (self._of_site, views),
            (one, rises * views),
            (one, self._average_per_s * spans_s - views),
            (self._lately_firm[None], outlook.rates[MINUTES] * spans_s - views),
            (one, by_debut),
            (self._echoes, -np.expm1(-spans_s / ECHO_S)),
        ]
        if len(debuts):
            ages = np.clip(spans_s / WINDOW_S - np.arange(AGES), 0, 1)
            borrowed, own = np.array([curves @ within for within in ages]), views[:, debuts]
            borrow = untried & (borrowed > own)  # the chain knows too little of these
            by_debut[:, debuts], heeded[:, debuts] = borrowed - own, ~borrow
            views[:, debuts] = np.where(borrow, borrowed, own)
        return Prospect(views, groups, heeded)


def _of_drift(drift: Drift, *more: Floats) -> Floats:
    ones = np.ones((1, len(drift.gain)))
    return np.concatenate([ones, drift.residual[HOURS:MOMENT], drift.trend, *more])


def _of_section(outlook: Outlook) -> Floats:
    """How far the share of each page's section is from its usual one."""
    pages = outlook.pages
    usual, lately = pages.by_section(outlook.rates[[DAY, HOUR]]) * outlook.exposure_s[HOUR]
    usual *= (lately.sum() + 1) / (usual.sum() + 1)
    return ((lately - usual) / (lately + usual + SECTION_PRIOR_VIEWS) * 2)[pages.section]  # type: ignore[no-any-return]

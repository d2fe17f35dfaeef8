"""What the chain leaves out. Each hint is a number of views, which a learned weight scales."""

import numpy as np

from pagecast_models.arrays import Floats
from pagecast_models.units import WINDOW_S
from pagecast_models.visits.debuts import AGES, Debuts
from pagecast_models.visits.memory import DAY, HOUR, HOURS, MINUTES, MOMENT, TRENDS, Drift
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


class Hints:
    def __init__(self, outlook: Outlook, debuts: Debuts, rhythm: Rhythm) -> None:
        self._outlook, self._rhythm = outlook, rhythm
        pages, routing, arrivals = outlook.pages, outlook.routing, outlook.arrivals
        self._of_clicks = np.vstack([_of_drift(routing.drift), _of_section(outlook)])
        self._of_entries = _of_drift(arrivals.drift)
        self._of_site = arrivals.residual[[HOURS, HOUR, MINUTES]]
        drift = outlook.drift
        self._average_per_s = outlook.rates[DAY] * drift.gain * np.exp(drift.residual[HOUR])
        self._lately_firm = pages.views[MINUTES] / (pages.views[MINUTES] + FIRM_VIEWS)
        self._lately_firm[drift.moved] *= 1 - drift.trust[MOMENT]
        self._debuts = debuts.expected(pages, outlook.exposure_s)
        per_window = (outlook.faded * WINDOW_S / outlook.exposure_s)[MINUTES:, None]
        left, viewed = pages.departures[MINUTES:] * per_window, outlook.rates[MINUTES] * WINDOW_S
        self._echoes = np.vstack([routing(outlook.readers[0]), *map(routing, left), left, viewed])

    def at(self, horizon_s: float) -> tuple[Floats, Floats]:
        """The views of each page before any correction, and the hints as [hint, page]."""
        outlook, (debuts, untried, curves) = self._outlook, self._debuts
        clicks, entries = outlook.views(horizon_s)
        borrowed = curves @ np.clip(horizon_s / WINDOW_S - np.arange(AGES), 0, 1)
        views, by_debut = clicks + entries, np.zeros(len(clicks))
        by_debut[debuts] = borrowed - views[debuts]
        hints = np.vstack(
            [
                self._of_clicks * clicks,
                self._of_entries * entries,
                np.outer([*self._of_site, self._rhythm.rise(outlook.time, horizon_s)], views),
                self._average_per_s * horizon_s - views,
                (outlook.rates[MINUTES] * horizon_s - views) * self._lately_firm,
                by_debut,
                self._echoes * -np.expm1(-horizon_s / ECHO_S),
            ]
        )
        borrow = untried & (borrowed > views[debuts])  # the chain knows too little of these
        views[debuts[borrow]], hints[:, debuts[borrow]] = borrowed[borrow], 0
        return views, hints


def _of_drift(drift: Drift) -> Floats:
    ones = np.ones(len(drift.gain))
    return np.vstack([ones, drift.residual[HOURS:MOMENT], drift.trend])


def _of_section(outlook: Outlook) -> Floats:
    """How far the share of each page's section is from its usual one."""
    pages = outlook.pages
    usual, lately = pages.by_section(outlook.rates[[DAY, HOUR]]) * outlook.exposure_s[HOUR]
    usual *= (lately.sum() + 1) / (usual.sum() + 1)
    return ((lately - usual) / (lately + usual + SECTION_PRIOR_VIEWS) * 2)[pages.section]  # type: ignore[no-any-return]

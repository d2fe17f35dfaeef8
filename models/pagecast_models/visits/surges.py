"""The pages that are far above their usual rate, and what may become of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.core.keys import largest
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.half_lives import DAY, HOUR, KEEP, MINUTES, MOMENT, TINY, exposure_s
from pagecast_models.stats.recent import earlier_rate
from pagecast_models.stats.site import SiteStats
from pagecast_models.visits.curves import PAST, Courses
from pagecast_models.visits.drift import surprise

LEAST_VIEWS = 4  # in the last minutes, decayed
SURGE_FROM = 3.0  # standard deviations above the usual; one more, and its range applies in full
LEAST_RISE = 1.5  # times the usual
MOST_SURGES = 20  # only the largest are followed
FIRM_VIEWS = 4  # a minute, above the usual: the curves then have half the weight
STRONG = 0.3  # a surge with this weight is kept out of what is learned
HALF_CLICKS_S = 240  # within this horizon, new sessions make about half of their clicks


@dataclass(frozen=True)
class Surges:
    """But for `pages`, arrays have a row for each surging page and a last one for all views."""

    pages: Ints  # their positions
    usual: Floats  # views a minute
    evidence: Floats  # how far the curves' range applies, from 0 to 1
    weight: Floats  # how far the curves replace the chain's own estimate of arrivals
    from_outside: Floats  # the share of the views that begin a session
    courses: Courses
    session_views: float  # in the site's mean session

    @classmethod
    def find(cls, stats: SiteStats, clumping: float) -> Self | None:
        """`clumping` is the variance over the mean of a page's views in a minute."""
        pages = stats.pages
        if stats.silent or stats.in_outage or stats.views[MINUTES] <= LEAST_VIEWS:
            return None
        if len(stats.recent) < PAST:
            return None
        at, held_s = (pages.views[MINUTES] > LEAST_VIEWS).nonzero()[0], exposure_s(stats.windows)
        views = np.concatenate([pages.views.take(at, 1), stats.views[:, None]], 1)
        usual_per_s = earlier_rate(views, held_s, HOUR)
        lately, due = views[MINUTES:], usual_per_s * held_s[MINUTES:, None]
        noise = np.sqrt(clumping / (1 + KEEP[MINUTES:, None]))  # decay lowers a count's variance
        deviations = (surprise(lately, due) / noise * (lately > LEAST_RISE * due)).max(0)
        if deviations.max() <= SURGE_FROM:
            return None

        above = np.maximum(lately[0] - due[0], 0)
        rows = (deviations[:-1] > SURGE_FROM).nonzero()[0]
        rows = np.append(rows[largest(above[rows], MOST_SURGES)], -1)
        at, usual = at[rows[:-1]], usual_per_s[rows] * WINDOW_S
        counts = np.vstack([stats.recent.views(pages.ids[at]), stats.recent.totals()])[:, -PAST:]
        # By the tail of a large burst, the burst itself has raised the average of the last hour.
        usual[:-1] = np.minimum(usual, counts[:, -3:].mean(1) / LEAST_RISE)[:-1]
        noise = clumping * (np.maximum(counts, usual[:, None]) + 1)
        courses = Courses(counts - usual[:, None], noise)

        evidence = (deviations[rows] - SURGE_FROM).clip(0, 1)
        size = np.maximum(courses.level, above[rows] * WINDOW_S / held_s[MINUTES])
        weight = evidence * courses.confirmed * size**2 / (size**2 + FIRM_VIEWS**2)
        entries = np.append(pages.entries[MOMENT, at], 0)
        from_outside = (entries / (views[MOMENT, rows] + TINY)).clip(0, 1)
        session_views = pages.views[DAY].sum() / max(pages.entries[DAY].sum(), 1)
        return cls(at, usual, evidence, weight, from_outside, courses, float(session_views))

    @property
    def strong(self) -> Bools:
        return self.weight > STRONG

    @cached_property
    def course(self) -> Floats:
        """The expected views in each coming minute, as [minute, row]."""
        return self.usual + self.courses.mean().T

    def arrivals(self, steady_per_s: Floats) -> Floats:
        """The surging pages' new sessions a second, as [minute ahead, page]."""
        own, curves = steady_per_s[self.pages], self.course * self.from_outside / WINDOW_S
        return own + self.weight[:-1] * (curves[:, :-1] - own)

    def offsets(self, horizons_s: Floats, mean: Floats) -> Floats:
        """The 5%, 50% and 95% quantiles of the expected views, less the [horizon, row] `mean`.

        The views that a page's new sessions go on to make are as uncertain as its own. The curves
        of all views together account for the rest, such as a surge that is spread over the site.
        """
        minutes = horizons_s / WINDOW_S
        views = self.usual * minutes[:, None] + self.courses.quantiles(minutes)
        offsets: Floats = (views - mean) * self.evidence
        offsets[:2], offsets[2] = np.minimum(offsets[:2], 0), np.maximum(offsets[2], 0)
        onward = (self.session_views - 1) * horizons_s / (horizons_s + HALF_CLICKS_S)
        carried, level = self.from_outside * (1 + onward[:, None]), self.courses.level
        unexplained = np.maximum(1 - (carried * level).sum(1) / (level[-1] + TINY), 0)
        offsets[..., -1] = (offsets * carried).sum(2) + unexplained * offsets[..., -1]
        return offsets

"""Each page's views in the next minute, revised at every tick from the site's statistics.

The visit model forecasts the same quantity, but only once a window, and a reader's next click
must be known within seconds to be worth a fetch. So this takes one step of the same chain from the
readers of the moment, and adds the steady rates. The views are a sum of Poisson sources, whose
weights are learned by online expectation-maximisation (Cappé and Moulines, 2009).
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.decay import decay
from pagecast_models.core.units import HOUR_S, TICK_S, WINDOW_S
from pagecast_models.stats.half_lives import DAY, HOUR, KEEP, MINUTES, QUARTER, exposure_s
from pagecast_models.stats.pages import PHASES_S
from pagecast_models.stats.site import SiteStats, StatsReader
from pagecast_models.stats.tally import TickTally

# The sources are four steady rates (see `_steady_rates`), readers' clicks and new uploads.
STEADY, CLICKS, UPLOADS = slice(0, 4), 4, 5
PRIOR_WEIGHTS = np.array([0.25, 0.25, 0.25, 0.25, 0.6, 1])
PRIOR_VIEWS = 20  # the evidence that the prior weights stand for
WEIGHTS_KEEP = decay(TICK_S, half_life=2 * HOUR_S)

SECOND_CLICKS = 0.2  # the share of the minute's views whose own click falls within it
FIRST_UPLOAD_VIEWS = 1.0  # expected of an upload in a minute, until the site has had some
IDLE_WINDOWS = 10  # without a view, after which nothing is forecast

_TICKS = WINDOW_S // TICK_S
_STAYS = np.exp(-TICK_S / PHASES_S)  # [phase]: the chance that a reader outlasts a tick
# Clicks within the minute. The early ones count for more: a later tick can still catch the rest.
_CLICKS_SOON = -np.expm1(-WINDOW_S / 2 / PHASES_S) * np.sqrt(2)


class TickRates:
    """What each source predicts for the next tick. Derived from the statistics, never stored."""

    def __init__(self, stats: SiteStats) -> None:
        self._pages, self._jumps = stats.pages, stats.jumps
        self._phases, self._readers = stats.phases, stats.readers
        self._clicks_on = self._phases.sum(0)

        self.views = np.zeros((len(PRIOR_WEIGHTS), len(stats.pages)))  # [source, page]
        self.views[STEADY] = _steady_rates(stats) * TICK_S
        self.views[CLICKS] = self._jumps @ ((1 - _STAYS) @ self._readers)
        uploads, _, curves = stats.uploads
        self.views[UPLOADS, uploads] = curves[:, 0] / _TICKS

    def by_page(self, tick: TickTally) -> Floats:
        """A tick's views of the known pages."""
        views, (at, known) = np.zeros(len(self._pages)), self._pages.find(tick.page)
        views[at] = tick.views[known]
        return views

    def advance(self, views: Floats) -> None:
        """Pass a tick. Who clicked in it is not known, so readers leave as they are expected to."""
        self._readers = self._readers * _STAYS[:, None] + self._phases * views
        self.views[CLICKS] = self._jumps @ ((1 - _STAYS) @ self._readers)

    def next_minute(self, weights: Floats) -> Floats:
        """The next tick's rate for a minute, corrected for the clicks that follow that tick."""
        views = _TICKS * weights @ self.views
        later = weights[CLICKS] * (_CLICKS_SOON - _TICKS * (1 - _STAYS)) @ self._readers
        total: Floats = views + self._jumps @ (later + SECOND_CLICKS * self._clicks_on * views)
        return total


@dataclass
class Demand(StatsReader):
    """It has nothing to rebuild: with its weights dropped, it starts from the prior ones."""

    # By source: the views that it explained and those that it predicted. Their ratio is its weight.
    explained: Floats = field(default_factory=lambda: np.zeros(len(PRIOR_WEIGHTS)))
    predicted: Floats = field(default_factory=lambda: np.zeros(len(PRIOR_WEIGHTS)))
    ticks: list[TickTally] = field(default_factory=list)  # of the open window
    since: int = 0  # its start

    @property
    def idle(self) -> bool:
        """Nobody has come for some minutes, and nothing is new."""
        stats = self.stats
        lately = stats.silent < IDLE_WINDOWS or any(map(len, self.ticks))
        return not (len(stats.pages) and (lately or len(stats.cold_start.followed)))

    def learn(self, end: int, tick: TickTally) -> None:
        """Take the tick that ends at `end`. The statistics hold a window's last tick already."""
        if self.since != self.stats.time:
            self.since, self.ticks = self.stats.time, []
            vars(self).pop("_sources", None)
        if end == self.since:
            return
        if self.idle:
            vars(self).pop("_sources", None)
        else:
            sources, weights = self._sources, self._weights
            views = sources.by_page(tick)
            surprise = views / (weights @ sources.views + 1e-6)
            self.explained = WEIGHTS_KEEP * self.explained + weights * (sources.views @ surprise)
            self.predicted = WEIGHTS_KEEP * self.predicted + sources.views.sum(1)
            sources.advance(views)
        self.ticks.append(tick)

    def expected(self) -> Floats:
        """The views of each of the statistics' pages in the next minute."""
        return self._sources.next_minute(self._weights)

    def of_an_upload(self) -> float:
        """The same for a page that was announced in the open window."""
        views, uploads = self.stats.cold_start.first_minute()
        return (views + FIRST_UPLOAD_VIEWS) / (uploads + 1)

    @property
    def _weights(self) -> Floats:
        explained = self.explained + PRIOR_VIEWS * PRIOR_WEIGHTS
        weights: Floats = explained / (self.predicted + PRIOR_VIEWS)
        return weights

    @cached_property
    def _sources(self) -> TickRates:
        sources = TickRates(self.stats)
        for tick in self.ticks:
            sources.advance(sources.by_page(tick))
        return sources


def _steady_rates(stats: SiteStats) -> Floats:
    """Views a second: pages' shares at slow and fast half-lives, times the site's present level."""
    entries, views = stats.pages.entries, stats.pages.views
    counts = np.array([entries[DAY], entries[HOUR], views[DAY], views[MINUTES]])
    levels = np.repeat([entries[QUARTER].sum(), views[QUARTER].sum()], 2)
    levels *= KEEP[QUARTER] ** stats.silent / exposure_s(stats.windows + stats.silent)[QUARTER]
    rates: Floats = counts * (levels / (counts.sum(1) + 1))[:, None]
    return rates

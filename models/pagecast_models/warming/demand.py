"""Each page's views in the next minute, revised at every tick from the site's statistics.

The visit model forecasts the same quantity, but only once a window, and a reader's next click
must be known within seconds to be worth a fetch. So this takes one step of the same chain from the
readers of the moment, and adds the steady rates. The views are a sum of Poisson sources, whose
weights are learned by online expectation-maximisation (Cappé and Moulines, 2009).
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.decay import decay
from pagecast_models.core.units import HOUR_S, TICK_S, WINDOW_S
from pagecast_models.stats.half_lives import DAY, HOUR, KEEP, MINUTES, QUARTER, exposure_s
from pagecast_models.stats.pages import PHASES_S
from pagecast_models.stats.site import SiteStats, StatsReader
from pagecast_models.stats.tally import TickTally

# The sources are four steady rates (see `_steady_views`), readers' clicks and new uploads.
STEADY, CLICKS, UPLOADS = slice(0, 4), 4, 5
PRIOR_WEIGHTS = np.array([0.25, 0.25, 0.25, 0.25, 0.6, 1])
PRIOR_VIEWS = 20  # the evidence that the prior weights stand for
WEIGHTS_KEEP = decay(TICK_S, half_life=2 * HOUR_S)

SECOND_CLICKS = 0.2  # the share of the minute's views whose own click falls within it
FIRST_UPLOAD_VIEWS = 1.0  # expected of an upload in a minute, until the site has had some
IDLE_WINDOWS = 10  # without a view, after which nothing is forecast

_TICKS = WINDOW_S // TICK_S
_STAYS = np.exp(-TICK_S / PHASES_S)[:, None]  # the chance that a reader outlasts a tick, by phase
_LEAVES = 1 - _STAYS[:, 0]
# Clicks within the minute. The early ones count for more: a later tick can still catch the rest.
_CLICKS_SOON = -np.expm1(-WINDOW_S / 2 / PHASES_S) * np.sqrt(2)
_CLICKS_LATER = _CLICKS_SOON - _TICKS * _LEAVES  # beyond those at the next tick's rate
_PRIOR_EXPLAINED = PRIOR_VIEWS * PRIOR_WEIGHTS
_NO_VIEWS: tuple[Ints, Floats] = np.zeros(0, np.int64), np.zeros((len(PRIOR_WEIGHTS), 0))


class TickRates:
    """What each source predicts for the next tick. Derived from the statistics, never stored."""

    def __init__(self, stats: SiteStats) -> None:
        self._pages, self._jumps = stats.pages, stats.jumps
        self._phases, self._readers = stats.phases, stats.readers.copy()
        self._second_clicks = SECOND_CLICKS * self._phases.sum(0)

        self.views = np.zeros((len(PRIOR_WEIGHTS), len(stats.pages)))  # [source, page]
        self.views[STEADY] = _steady_views(stats)
        self.views[CLICKS] = self._jumps @ _LEAVES.dot(self._readers)
        if len(stats.cold_start.followed):
            uploads, _, curves = stats.uploads
            self.views[UPLOADS, uploads] = curves[:, 0] / _TICKS

    def advance(self, tick: TickTally) -> tuple[Ints, Floats]:
        """Pass a tick. Returns its views of known pages, and the [source, page] ones predicted.

        Who clicked in it is not known, so readers leave as they are expected to.
        """
        self._readers *= _STAYS
        views, predicted = _NO_VIEWS
        if len(tick):
            at, known = self._pages.find(tick.page)
            views, predicted = tick.views[known], self.views.take(at, 1)
            self._readers[:, at] += self._phases.take(at, 1) * views
        self.views[CLICKS] = self._jumps @ _LEAVES.dot(self._readers)
        return views, predicted

    def next_minute(self, weights: Floats) -> Floats:
        """The next tick's rate for a minute, corrected for the clicks that follow that tick."""
        views = (_TICKS * weights).dot(self.views)
        later = (weights[CLICKS] * _CLICKS_LATER).dot(self._readers)
        total: Floats = views + self._jumps @ (later + self._second_clicks * views)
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
            in_all = self._sources.views.sum(1)
            views, predicted = self._sources.advance(tick)
            explained = WEIGHTS_KEEP * self.explained
            if len(views):
                weights = self._weights
                explained += weights * predicted.dot(views / (weights.dot(predicted) + 1e-6))
            self.explained = explained
            self.predicted = WEIGHTS_KEEP * self.predicted + in_all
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
        weights: Floats = (self.explained + _PRIOR_EXPLAINED) / (self.predicted + PRIOR_VIEWS)
        return weights

    @cached_property
    def _sources(self) -> TickRates:
        sources = TickRates(self.stats)
        for tick in self.ticks:
            sources.advance(tick)
        return sources


def _steady_views(stats: SiteStats) -> Floats:
    """In a tick: pages' shares at slow and fast half-lives, times the site's present level."""
    entries, views = stats.pages.entries, stats.pages.views
    counts = np.array([entries[DAY], entries[HOUR], views[DAY], views[MINUTES]])
    held_s = exposure_s(stats.windows + stats.silent)[QUARTER]
    a_tick = KEEP[QUARTER] ** stats.silent * TICK_S / held_s
    sessions, in_all = entries[QUARTER].sum() * a_tick, views[QUARTER].sum() * a_tick
    counts *= (np.array([sessions, sessions, in_all, in_all]) / (counts.sum(1) + 1))[:, None]
    return counts

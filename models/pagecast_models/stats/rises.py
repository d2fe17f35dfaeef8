"""Pages that rose far above their usual rate: what that rate was, and how high such rises go.

Rates are taken relative to the sessions that begin on other pages. Those follow the daily rhythm
and a surge of the whole site, but not the page's own surge or the clicks that come of it.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ids, Ints
from pagecast_models.core.decay import decay
from pagecast_models.core.sorting import locate, ranked
from pagecast_models.core.table import Table
from pagecast_models.core.units import DAY_S, WINDOW_S
from pagecast_models.stats.half_lives import DAY, HOUR, HOURS, KEEP, MINUTES, QUARTER, exposure_s
from pagecast_models.stats.recent import earlier_rate
from pagecast_models.stats.tally import ViewTally

if TYPE_CHECKING:
    from pagecast_models.stats.site import SiteStats

# All times are in windows, outages aside.
AN_HOUR = 60
LEARNING = 16  # until then, nothing is usual yet
LEAST_VIEWS = 2  # a minute
RISEN = 3  # times its usual rate
OVER_AFTER = 30  # without being risen; a later rise is a new one
NEW_NORMAL_AFTER = 6 * AN_HOUR  # a page that stays up for so long has changed for good
REMEMBERED = 24 * AN_HOUR  # by then, a surge has left the decayed counts
MOST_RISES = 2000
LAST_MINUTE_WEIGHT = 0.7  # it is noisy, so it sets the site's level only if it is far higher
LOWEST_LEVEL = 0.5  # a dip in the rest of the site lowers a page's usual rate only this far

KEPT_HOURS = 7 * 24
RARE_SHARE, RARE_HOURS = 0.1, 3  # a peak is ordinary if this share of hours, and so many, reach it
PRIOR_PEAK = 0.2  # of the site's views: the top of a news site's front page
PRIOR_HALF_LIFE = 18  # hours
MOST_ORDINARY = 0.5


class Usual(NamedTuple):
    """Views a minute at present, were it not for each page's rise."""

    page: Floats
    site: Floats
    per_session: Floats  # the page's views for each session that begins elsewhere


@dataclass
class Risen(Table):
    ids: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))  # sorted
    per_session: Floats = field(default_factory=lambda: np.zeros(0))  # before the first rise
    began: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # the latest rise
    last: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # when it was last risen


@dataclass
class Rises:
    risen: Risen = field(default_factory=Risen)
    # By hour: the highest share of the site's views that a rise which began in it came to.
    peaks: dict[int, float] = field(default_factory=dict)

    def observe(self, stats: "SiteStats", viewed: Ints) -> None:
        """Note which of the pages that were just viewed, given by position, are risen."""
        now, per_minute = stats.windows, WINDOW_S / exposure_s(stats.windows)[MINUTES]
        at = viewed[stats.pages.views[MINUTES, viewed] * per_minute >= LEAST_VIEWS]
        if now < LEARNING or not len(at):
            return
        rate, usual = stats.pages.views[MINUTES, at] * per_minute, self.usual(stats, at)
        if not len(up := (rate > RISEN * usual.page).nonzero()[0]):
            return
        began = self._note(stats.pages.ids[at[up]], usual.per_session[up], now)
        for hour, share in zip(
            (began // AN_HOUR).tolist(), (rate / usual.site)[up].tolist(), strict=True
        ):
            self.peaks[hour] = max(self.peaks.get(hour, 0), share)
        if min(self.peaks) <= (oldest := now // AN_HOUR - KEPT_HOURS):
            self.peaks = {hour: peak for hour, peak in self.peaks.items() if hour > oldest}

    def possible(self, stats: "SiteStats", tally: ViewTally) -> Ints:
        """The starts of the coming windows in which a page may be busy enough for `observe`."""
        ids, page = ranked(tally.pages)
        (at, known), before = stats.pages.find(ids), np.zeros(len(ids))
        before[known], ahead = stats.pages.views[MINUTES, at], tally.start - tally.start[0]
        # A decayed sum in logarithms. Pages take turns, so far apart that none adds to the next.
        order, fall = page.argsort(kind="stable"), -np.log(KEEP[MINUTES]) / WINDOW_S
        aged = fall * (ahead + page * (ahead[-1] + DAY_S))[order]
        views = np.exp(np.logaddexp.accumulate(np.log(tally.views[order]) + aged) - aged)
        views += (before[page] * np.exp(-fall * ahead))[order]
        busy = views * WINDOW_S / exposure_s(LEARNING - 1)[MINUTES] >= LEAST_VIEWS
        return np.unique(tally.start[order[busy]])

    def usual(self, stats: "SiteStats", at: Ints) -> Usual:
        """Of the pages at some positions."""
        pages, minutes = stats.pages, exposure_s(stats.windows) / WINDOW_S
        entries = pages.entries.sum(1)
        others = entries[:, None] - pages.entries.take(at, 1)
        lately = others[QUARTER:] / minutes[QUARTER:, None]
        lately[-1] *= LAST_MINUTE_WEIGHT
        earlier = earlier_rate(others, minutes, HOURS) + 1
        level = np.maximum(lately.max(0) + 1, LOWEST_LEVEL * earlier)
        own, last_hour = (earlier_rate(pages.views[:, at], minutes, h) for h in (HOURS, HOUR))
        # The second term holds when a surge of another page has raised `earlier`.
        per_session = np.maximum(own / earlier, np.minimum(own, last_hour) / level)
        if len(risen := self.risen):
            row, found = locate(risen.ids, pages.ids[at])
            found[found] = self._held(stats.windows)[row[found]]
            per_session[found] = np.minimum(per_session[found], risen.per_session[row[found]])
        session_views = (stats.views[DAY] + 1) / (entries[DAY] + 1)
        return Usual(per_session * level, session_views * level, per_session)

    def lasted(self, page: Ids, windows: int) -> int:
        """For how long the latest rise of one page has gone on. It is 0 if there was none."""
        row, found = locate(self.risen.ids, page)
        return int((windows - self.risen.began[row[found]]).sum())

    def ordinary(self, windows: int) -> float:
        """The share of the site's views that its rising pages ordinarily come to.

        It is a high quantile of the hourly peaks, which a few real surges do not move. A young
        site is taken for a news site, less and less as its own peaks come in.
        """
        hours = min(windows // AN_HOUR + 1, KEPT_HOURS)
        peaks = [peak for hour, peak in self.peaks.items() if hour > windows // AN_HOUR - hours]
        rank = max(RARE_HOURS, round(RARE_SHARE * hours))
        prior = PRIOR_PEAK * decay(windows / AN_HOUR, PRIOR_HALF_LIFE)
        seen = sorted(peaks)[-rank] if len(peaks) >= rank else 0
        return min(max(seen, prior), MOST_ORDINARY)

    def _held(self, now: int) -> Bools:
        risen = self.risen
        return (now - risen.last < REMEMBERED) & (risen.last - risen.began < NEW_NORMAL_AFTER)

    def _note(self, ids: Ids, per_session: Floats, now: int) -> Ints:
        """Mark some pages as risen. Returns when the rise of each began."""
        risen = self.risen[self._held(now)]
        if (new := ~locate(risen.ids, ids)[1]).any():
            times = np.full(new.sum(), now)
            risen = Risen.concat([risen, Risen(ids[new], per_session[new], times, times)])
            risen = risen[risen.ids.argsort()]
        row = risen.ids.searchsorted(ids)
        risen.began[row[now - risen.last[row] > OVER_AFTER]] = now
        risen.last[row], self.risen = now, risen
        if len(risen) > MOST_RISES:
            self.risen = risen[np.sort(risen.last.argsort(kind="stable")[-MOST_RISES:])]
        return risen.began[row]

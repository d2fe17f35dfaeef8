"""Add a tally to a site's decayed counts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ids, Ints
from pagecast_models.core.sorting import locate, run_starts
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats import dwell
from pagecast_models.stats.forward_decay import HALF_LIVES, ForwardDecay
from pagecast_models.stats.pages import DEPARTURES, ENTRIES, ROW_KEEP, STAYS, UNDECIDED, VIEWS
from pagecast_models.stats.tally import ViewTally

if TYPE_CHECKING:
    from pagecast_models.stats.site import SiteStats

_VIEWED = slice(0, UNDECIDED.stop)  # the rows of the pages' counts that a view adds to
_OF_VIEWS, _OF_STAYS = ForwardDecay(ROW_KEEP[_VIEWED]), ForwardDecay(ROW_KEEP[STAYS])


@dataclass
class Addition:
    """It also moves `stats.windows` on to `now`. A late view from after that counts as if in it."""

    stats: "SiteStats"
    tally: ViewTally
    zero: int  # when window number 0 started, had there been no outages
    now: int
    is_late: bool = False
    sign: int = 1  # -1 retracts the tally

    def make(self) -> Ints:
        """Returns the position of each known page of the tally's views."""
        stats, pages = self.stats, self.stats.pages
        viewed = self._views()
        self._totals(viewed)
        self._clicks()
        self._presence()
        stats.windows = pages.now = self.now
        pages.changed()
        return viewed

    def _views(self) -> Ints:
        tally, pages = self.tally, self.stats.pages
        viewed, known = pages.find(tally.pages)
        amounts = np.empty((_VIEWED.stop, len(viewed)))
        amounts[VIEWS], amounts[ENTRIES] = tally.views[known], tally.entries[known]
        amounts[UNDECIDED] = dwell.OUTLASTS_OWN_WINDOW * tally.views[known]
        self._add(_OF_VIEWS, pages.counts[_VIEWED], viewed, tally.start[known], amounts)
        return viewed

    def _totals(self, viewed: Ints) -> None:
        tally, pages = self.tally, self.stats.pages
        totals = np.column_stack([tally.views, np.zeros_like(tally.views)])
        if not self.is_late:
            new = (pages.windows[viewed] == 0).nonzero()[0]
            totals[new[np.unique(viewed[new], return_index=True)[1]], 1] = 1
            np.add.at(pages.windows, viewed, 1)
        heads = run_starts(tally.start)
        sums, columns = np.add.reduceat(totals, heads).ravel(), np.arange(2 * len(heads)) % 2
        self._add(HALF_LIVES, self.stats.totals, columns, tally.start[heads].repeat(2), sums)

    def _clicks(self) -> None:
        stats, pages, clicks, waits = (
            self.stats,
            self.stats.pages,
            self.tally.clicks,
            self.tally.waits,
        )
        stats.clicks += self.sign * int(clicks.count.sum())
        source, left = self._find(clicks.page, clicks.start)
        target, reached = locate(pages.ids, clicks.key.view(np.uint64))
        linked = (left & reached).nonzero()[0]
        made = clicks.start[linked], clicks.count[linked]
        self._add(HALF_LIVES, pages.counts[DEPARTURES], source[linked], *made)
        rows = stats.transitions.admit(source[linked], target[linked])
        self._add(HALF_LIVES, stats.transitions.counts, rows, *made)
        page, left = self._find(waits.page, waits.start)
        stays = dwell.SCORES[:, waits.key[left]] * waits.count[left]
        self._add(_OF_STAYS, pages.counts[STAYS], page[left], waits.start[left], stays)

    def _presence(self) -> None:
        moves = self.tally.presence
        page, known = self.stats.pages.find(moves.page)
        ends, sessions = moves.start[known] + WINDOW_S, self.sign * moves.count[known]
        self.stats.presence.change(page, moves.key[known], sessions, ends)

    def _find(self, ids: Ids, start: Ints) -> tuple[Ints, Bools]:
        """A page that was evicted, and is back later in the tally, was unknown until then."""
        pages = self.stats.pages
        at, known = locate(pages.ids, ids)
        if not self.is_late:
            known &= pages.first_seen.take(at, mode="clip") < start - self.zero
        return at, known

    def _add(
        self, decay: ForwardDecay, held: Floats, items: Ints, start: Ints, amounts: Floats | Ints
    ) -> None:
        windows = np.minimum((start - self.zero) // WINDOW_S, self.now)
        signed = amounts if self.sign > 0 else -amounts
        decay.add(held, self.stats.windows, self.now, items, windows, signed)

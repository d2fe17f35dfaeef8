"""The open sessions of one site, as a table sorted by visitor."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from pagecast.engine.stages.packed import Heads, Tape, pack, starts
from pagecast_models.core.arrays import Bools, Floats, Ids, Ints
from pagecast_models.core.sorting import locate, order_by, run_starts
from pagecast_models.stats.tally import window_of
from pagecast_models.stats.trails import Trails

TAPE_SLACK = 1.5  # the tape is rewritten when it is this many times as long as its open sessions


@dataclass
class Sessions:
    """`latest` holds the trail of each visitor's latest view."""

    latest: Heads = field(default_factory=lambda: pack(Trails.empty())[0])
    tape: Tape = field(default_factory=Tape.blank)
    started: int = 0

    @classmethod
    def of(cls, trails: Trails, started: int) -> Self:
        """The inverse of `open`."""
        return cls(*pack(trails[np.argsort(trails.visitor)]), started)

    @property
    def open(self) -> Trails:
        """All of them, unpacked."""
        return self.tape.trails(self.latest)

    def advance(
        self, time: Floats, visitor: Ids, page: Ids, end: int, timeout_s: int, cap: int
    ) -> Trails:
        """Take the views of the windows up to `end`. Returns their trails, in order of window.

        The cap is applied only at the end.
        """
        order = order_by(visitor, time, ties=page)  # arrival differs with partitioning
        time, visitor, page = time[order], visitor[order], page[order]
        # A run is one visitor's views up to a pause that ends the session.
        firsts = run_starts(visitor, np.append(0, np.diff(time) > timeout_s).cumsum()[: len(time)])
        views = np.diff(firsts, append=len(time))

        old = self.latest
        at, resumed = locate(old.visitor, visitor[firsts])
        resumed[resumed] = time[firsts[resumed]] - old.time[at[resumed]] <= timeout_s
        self.started += len(firsts) - int(resumed.sum())
        viewed = self._record(time, visitor, page, views, resumed, old[at[resumed]])
        trails = self.tape.trails(viewed[window_of(time).argsort(kind="stable")])

        kept = old.time >= end - timeout_s
        kept[at[resumed]] = False
        lasts = firsts + views - 1
        goes_on = time[lasts] >= end - timeout_s
        self._splice(kept, viewed[lasts[goes_on]], at[goes_on])
        if len(self.latest) > cap:
            self._forget(len(self.latest) - cap)
        self._tidy()
        return trails

    def replace(self, trails: Trails) -> None:
        """Make these the open sessions of their visitors, who must be in order."""
        heads, tape = pack(trails)
        heads.start += len(self.tape)
        self.tape = Tape.concat([self.tape, tape])
        at, is_open = locate(self.latest.visitor, heads.visitor)
        kept = np.ones(len(self.latest), bool)
        kept[at[is_open]] = False
        self._splice(kept, heads, at)

    def _record(
        self, time: Floats, visitor: Ids, page: Ids, views: Ints, resumed: Bools, before: Heads
    ) -> Heads:
        """Add to the tape. Run i has `views[i]` views, after `before` if `resumed[i]`."""
        firsts, owner = starts(views), np.arange(len(views)).repeat(views)
        previous = np.concatenate([time[:1], time[:-1]])
        previous[firsts] = time[firsts]
        previous[firsts[resumed]] = before.time
        entry, offset, lengths = page[firsts], 1 - firsts, views.copy()
        entry[resumed] = before.entry
        offset[resumed] += before.depth
        lengths[resumed] += before.lengths

        # A run's new views come first, then a copy of the older trail.
        older, rows = starts(lengths) + views, np.arange(len(time))
        place = (older + firsts - 1)[owner] - rows
        added = Tape.blank(int(lengths.sum()))
        added.pages[place], added.waits_s[place] = page, time - previous
        added.copy_from(self.tape, before.start, older[resumed], before.lengths)
        place += len(self.tape)
        self.tape = Tape.concat([self.tape, added])
        return Heads(visitor, time, rows + offset[owner], entry[owner], place)

    def _splice(self, kept: Bools, new: Heads, at: Ints) -> None:
        """Keep the `kept` rows, and put each of `new` before row `at`. A column at a time."""
        old = kept.nonzero()[0]
        places = old.searchsorted(at) + np.arange(len(new))
        is_old = np.ones(len(old) + len(new), bool)
        is_old[places] = False
        rows = np.zeros(len(is_old), np.int64)
        rows[is_old.nonzero()[0]] = old
        for name, added in vars(new).items():
            column = getattr(self.latest, name).take(rows) if len(old) else np.empty_like(added)
            column[places] = added
            setattr(self.latest, name, column)

    def _forget(self, count: int) -> None:
        """Under a flood of visitors, forget those with one view first, and the oldest of them."""
        kept = np.ones(len(self.latest), bool)
        kept[np.lexsort((self.latest.time, self.latest.depth > 1))[:count]] = False
        self.latest = self.latest[kept]

    def _tidy(self) -> None:
        lengths = self.latest.lengths
        if len(self.tape) > TAPE_SLACK * (cells := int(lengths.sum())):
            tape, start = Tape.blank(cells), starts(lengths)
            tape.copy_from(self.tape, self.latest.start, start, lengths)
            self.tape, self.latest.start = tape, start

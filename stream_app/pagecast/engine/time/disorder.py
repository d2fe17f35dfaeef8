"""How long to wait for views that come out of order, learned from those that did."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Bools, Floats
from pagecast_models.core.units import WINDOW_S

LONGEST_WAIT_S = 900  # views that are later still teach nothing: they are counted as amendments
STRAGGLERS = 0.01  # the share of a minute's views that is not waited for
REMEMBERED_S = 1800
HABIT = 3  # minutes in which disorder must have shown, so that one backlog teaches nothing


@dataclass
class Disorder:
    """A minute's disorder is how far behind the stream's clock its views were, but for stragglers.

    The wait is the third largest of the last half hour. It changes only when the clock enters a
    new minute, so it does not depend on how events are cut into batches.
    """

    wait_s: int = 0
    minute: int = 0  # of the clock
    views: int = 0  # that came in it
    behind: dict[int, int] = field(default_factory=dict)  # of those, by whole seconds behind
    recent: dict[int, int] = field(default_factory=dict)  # the disorder of earlier minutes

    def learn(self, clock: Floats, time: Floats, is_view: Bools, ignored_s: int) -> Floats:
        """The wait that was in force for each event, which came when the clock stood at `clock`."""
        behind_s, waits_s = clock - time, np.zeros(len(time))
        counted = is_view & (behind_s > ignored_s) & (behind_s <= LONGEST_WAIT_S)
        row = 0
        if len(time) and not (self.behind or self.recent or counted.any()):
            row = int(clock.searchsorted(clock[-1] // WINDOW_S * WINDOW_S))
        while row < len(time):
            self._enter(int(clock[row] // WINDOW_S * WINDOW_S))
            rows = slice(row, int(clock.searchsorted(self.minute + WINDOW_S)))
            seconds = np.ceil(behind_s[rows][counted[rows]]).astype(int).tolist()
            self.behind = dict(Counter(self.behind) + Counter(seconds))
            self.views += int(np.count_nonzero(is_view[rows]))
            waits_s[rows], row = self.wait_s, rows.stop
        return waits_s

    def _enter(self, minute: int) -> None:
        if minute == self.minute:
            return
        spared = STRAGGLERS * self.views
        for seconds, views in sorted(self.behind.items(), reverse=True):
            spared -= views
            if spared < 0:
                self.recent[self.minute] = seconds
                break
        self.recent = {at: s for at, s in self.recent.items() if at >= minute - REMEMBERED_S}
        self.wait_s = sorted([0] * HABIT + list(self.recent.values()))[-HABIT]
        self.minute, self.views, self.behind = minute, 0, {}

"""Which sites get a model. Anyone can send any Host header, and a model is never taken away."""

from collections.abc import Collection
from dataclasses import dataclass, field
from heapq import nlargest

import numpy as np

from pagecast.events import Events, Kind, grouped
from pagecast_models.core.arrays import Ints

SLOT_S = 10
FIRST_BAR = 3  # slots in which a site must be heard; it doubles as places are taken
DOUBLINGS = 12
MAX_CANDIDATES = 10_000


@dataclass
class Sites:
    """Half of the places go to whoever comes first. The rest must be earned by lasting traffic.

    A flood of made-up hosts can take the first half only, so a real site that appears after it
    is admitted within a minute or so. Decisions are made event by event, whatever the batches.
    """

    known: set[str] = field(default_factory=set)
    earned: int = 0
    candidates: dict[str, tuple[int, int]] = field(default_factory=dict)  # slots heard, the last

    def split(
        self, events: Events, cap: int, named: Collection[str] = ()
    ) -> tuple[dict[str, Ints | slice], Ints]:
        """The rows of each admitted site, and all other rows. `named` sites are always admitted."""
        sites = dict(grouped(events.site))
        refused = [] if self.known.issuperset(sites) else self._admit(events, cap, named)
        if refused:
            rows = np.delete(np.arange(len(events)), refused)
            sites = {site: rows[own] for site, own in grouped(events.site[rows])}
        return sites, np.array(refused, np.int64)

    def _admit(self, events: Events, cap: int, named: Collection[str]) -> list[int]:
        """Admit the sites that qualify. Returns the rows that came before their site's turn."""
        refused = []
        columns = (events.site, events.kind, (events.time // SLOT_S).astype(np.int64))
        for row, (name, kind, slot) in enumerate(zip(*(c.tolist() for c in columns), strict=True)):
            if name in self.known:
                continue
            # Scanners get errors and redirects, so a host without a view has fewer free places.
            free = cap / 4 if kind in (Kind.NOISE, Kind.ERROR, Kind.TRAFFIC) else cap / 2
            is_free = len(self.known) - self.earned < free and len(self.known) < cap
            if is_free or name in named or self._earns(name, slot, cap):
                self.known.add(name)
                self.candidates.pop(name, None)
            else:
                refused.append(row)
        return refused

    def _earns(self, name: str, slot: int, cap: int) -> bool:
        if len(self.known) >= cap:
            return False
        heard, last = self.candidates.pop(name, (0, -1))
        heard += slot != last
        if heard >= FIRST_BAR * 2 ** (DOUBLINGS * min(self.earned / max(cap / 2, 50), 1)):
            self.earned += 1
            return True
        self.candidates[name] = heard, slot
        if len(self.candidates) > MAX_CANDIDATES:
            latest_first = reversed(self.candidates.items())
            best = nlargest(MAX_CANDIDATES // 2, latest_first, key=lambda entry: entry[1][0])
            self.candidates = dict(reversed(best))
        return False

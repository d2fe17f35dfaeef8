"""Prefetched pages. Opening one makes no request, but later requests name it as referrer."""

from dataclasses import dataclass, field, replace

import numpy as np

from pagecast.engine.messages import Rows
from pagecast.events import Kind
from pagecast_models.core.arrays import Ints

KEPT_S = 1800
MAX_PREFETCHES = 100_000


@dataclass
class Prefetches:
    # The time and the page's name, by visitor and page, oldest first.
    unopened: dict[tuple[int, int], tuple[float, str]] = field(default_factory=dict)

    def resolve(self, rows: Rows, names: dict[int, str]) -> Rows:
        """The views among `rows`, and one for each prefetch that proves to have been opened.

        Such a view comes just before the request that names it, and its page is added to `names`.
        """
        prefetched = rows.kind == Kind.PREFETCH
        if not len(rows) or not (self.unopened or prefetched.any()):
            return rows
        if not self.unopened and (rows.page == rows.referrer)[prefetched].all():
            return rows[~prefetched]
        opened = self._match(rows, names)
        self._forget(float(rows.time.min()) - KEPT_S)

        inferred = rows[opened]
        inferred.page, inferred.kind = inferred.referrer, np.full(len(opened), Kind.VIEW)
        # The click moves on by an instant: moving the view back could take it out of its window.
        time = rows.time.copy()
        time[opened] = np.nextafter(time[opened], np.inf)
        return Rows.concat([inferred, replace(rows, time=time)[~prefetched]])

    def _match(self, rows: Rows, names: dict[int, str]) -> Ints:
        """The rows whose referrer is an unopened prefetch."""
        opened = []
        # Within one instant, a prefetch comes before the requests that may name it.
        may_name = (rows.kind != Kind.PREFETCH) | (rows.page == rows.referrer)
        order = np.lexsort((rows.referrer, rows.kind, rows.page, may_name, rows.time))
        columns = (rows.time, rows.kind, rows.visitor, rows.page, rows.referrer)
        for row, time, kind, visitor, page, referrer in zip(
            order.tolist(), *(column[order].tolist() for column in columns), strict=True
        ):
            fetched_at, name = self.unopened.pop((visitor, referrer), (-np.inf, ""))
            if time - fetched_at <= KEPT_S:
                names[referrer] = name
                opened.append(row)
            self.unopened.pop((visitor, page), None)
            # Readers hand on an image or a poll as the prefetch of its referrer.
            if kind == Kind.PREFETCH and page != referrer:
                self.unopened[visitor, page] = time, names[page]
        return np.array(opened, np.int64)

    def _forget(self, before: float) -> None:
        excess, outdated = len(self.unopened) - MAX_PREFETCHES, []
        for number, (key, (time, _)) in enumerate(self.unopened.items()):
            if number >= excess and time >= before:
                break
            outdated.append(key)
        for key in outdated:
            del self.unopened[key]

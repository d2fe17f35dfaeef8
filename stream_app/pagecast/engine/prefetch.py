"""Prefetched pages. Opening one makes no request, but its next click names it as referrer."""

from dataclasses import dataclass, field

import numpy as np

from pagecast.engine.messages import Rows
from pagecast.events import Kind

KEPT_S = 1800
MAX_PREFETCHES = 100_000


@dataclass
class Prefetches:
    unopened: dict[tuple[int, int], tuple[float, str]] = field(default_factory=dict)

    def resolve(self, rows: Rows, names: dict[int, str]) -> Rows:
        """The views among `rows`, and one for each prefetch that proves to have been opened.

        The pages of those are added to `names`.
        """
        prefetched = rows.kind == Kind.PREFETCH
        if not (self.unopened or prefetched.any()):
            return rows
        opened = []
        order = np.lexsort((rows.page, ~prefetched, rows.time))
        columns = (order, prefetched[order], *(c[order] for c in vars(rows).values()))
        for row, prefetch, time, _, _, visitor, page, referrer, _ in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            self.unopened.pop((visitor, page), None)
            if prefetch:
                self.unopened[visitor, page] = time, names[page]
            if (found := self.unopened.pop((visitor, referrer), None)) and time - found[
                0
            ] <= KEPT_S:
                names[referrer] = found[1]
                opened.append(row)
        self._forget(float(rows.time.max(initial=0)) - KEPT_S)

        inferred = rows[np.array(opened, np.int64)]
        inferred.page, inferred.kind = inferred.referrer, np.full(len(opened), Kind.VIEW)
        inferred.time = np.nextafter(inferred.time, 0)  # just before the click that names it
        return Rows.concat([inferred, rows[~prefetched]])

    def _forget(self, before: float) -> None:
        entries = list(self.unopened.items())[-MAX_PREFETCHES:]
        self.unopened = {key: entry for key, entry in entries if entry[0] >= before - KEPT_S}

"""The views that the engine would count, with their visitors as logged."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from pagecast.engine.messages import Arrival, Lane
from pagecast.engine.pipeline import Pipeline
from pagecast.engine.prefetch import Prefetches
from pagecast.events import Batch, Events, Kind
from pagecast.settings import Settings


class ViewFinder:
    """Runs the router and the tracker, but no model. `pipeline.summary()` accounts for it all.

    The router drops late and wrongly stamped views, holds some back, and hashes visitors. To know
    its survivors again, each view goes in with a serial number for its amount, which is always 1.
    """

    def __init__(self, settings: Settings) -> None:
        self.pipeline = Pipeline()
        self._settings = settings
        self._prefetches: dict[Lane, Prefetches] = defaultdict(Prefetches)
        self._pending = Events.of([])  # numbered, and not yet judged
        self._numbered = 0

    def find(self, batch: Batch, ended: bool = False) -> Events:
        """In the order of their lines, but for a view that had to wait for its time's witnesses."""
        router, events = self.pipeline.router, batch.events
        viewing = events.kind <= Kind.PREFETCH
        serial = self._numbered + np.arange(len(events))
        self._numbered += len(events)
        events = replace(events, amount=np.where(viewing, serial, events.amount))
        pending = Events.concat([self._pending, events[viewing]])
        arrival = Arrival(Batch(events, batch.lines), ended=ended)
        (parcel,) = router.handle(arrival, self._settings)

        found = [pending[:0]]
        for lane, load in parcel.loads.items():
            if load.views is not None:
                load.views = rows = self._prefetches[lane].resolve(load.views, load.names)
                views = pending[pending.amount.searchsorted(rows.amount)]
                pages = np.fromiter(map(load.names.__getitem__, rows.page.tolist()), object)
                views.referrer[pages != views.page] = ""  # an opened prefetch
                found.append(replace(views, page=pages, kind=rows.kind))
        self.pipeline.tracker.handle(parcel, self._settings)

        held = [gate.held.amount for gate in router.gates.values() if gate.held is not None]
        self._pending = pending[np.isin(pending.amount, np.concatenate([serial[:0], *held]))]
        views = Events.concat(found)
        return replace(
            views[np.argsort(views.amount, kind="stable")], amount=np.ones_like(views.kind)
        )

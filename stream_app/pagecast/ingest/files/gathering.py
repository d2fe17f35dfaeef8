"""Join the batches of a backlog, because the engine pays for each site in each batch."""

from math import inf

from pagecast.events import Batch
from pagecast_models.core.units import DAY_S

EVENTS_A_SITE = 500
FEWEST_EVENTS = 4096
MOST_EVENTS = 150_000
# The records of a batch grow with the time that it spans for each site, however few its events.
SPAN_S = DAY_S
SUMMED_SPANS_S = 80 * DAY_S
HELD_SPANS_S = 5 * DAY_S  # summed, if all of a batch's records are in memory at once


class Gathering:
    """Batches in a row, until they are worth a pass through the engine."""

    def __init__(self, holds_records: bool = False) -> None:
        self._summed_spans_s = HELD_SPANS_S if holds_records else SUMMED_SPANS_S
        self._batches: list[Batch] = []
        self._sites: set[str] = set()
        self._events, self._earliest, self._latest = 0, inf, -inf

    def add(self, batch: Batch) -> None:
        events = batch.events
        self._batches.append(batch)
        self._sites.update(events.site.tolist())
        self._events += max(len(events), batch.lines.read)
        self._earliest = events.time.min(initial=self._earliest)
        self._latest = events.time.max(initial=self._latest)

    @property
    def is_full(self) -> bool:
        sites, span_s = len(self._sites), max(self._latest - self._earliest, 0)
        wanted = min(max(EVENTS_A_SITE * sites, FEWEST_EVENTS), MOST_EVENTS)
        return self._events >= wanted or span_s >= SPAN_S or span_s * sites >= self._summed_spans_s

    def batch(self) -> Batch:
        return Batch.joined(self._batches)

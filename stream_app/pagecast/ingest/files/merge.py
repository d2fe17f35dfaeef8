"""Several sources merged by time, each kept in its own order."""

import os
from collections.abc import Sequence
from math import inf
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest as digest

from pagecast.events import Batch, grouped
from pagecast.ingest.files.names import series_name
from pagecast.ingest.parsed import NO_EVENT, Parsed
from pagecast_models.core.arrays import Floats

LOOKAHEAD = 2
CHUNKS_A_BATCH = 6
MAX_BATCH_LINES = 16_384
# The engine's work and output grow with the time that a batch spans, however few its lines.
SPAN_S = 3 * 3600
UPLOADS_SPAN_S = 3 * 86_400


class PendingLines:
    """Lines that were read and wait for their turn. `kind` is set for a table."""

    def __init__(self, name: str, kind: str | None = None) -> None:
        self.name, self._series = name, series_name(name)
        self.log_id = digest(os.fsencode(Path(name).name))
        self._span_s = UPLOADS_SPAN_S if kind == "upload" else SPAN_S
        self.more = True  # whether `fill` has more to give right now
        self.waiting = 0  # lines
        self._parts = [Parsed.skipped(0)]
        self._turns: Floats | None = None

    def fill(self) -> None:
        """Read on, set `more`, and `add` what was read."""
        raise NotImplementedError

    def add(self, parsed: Parsed) -> None:
        for host, rows in grouped(parsed.source):
            if not parsed.position[rows].all():  # what a shipper has numbered keeps its source
                parsed.source[rows] = f"{host or self._series}#{self.log_id:016x}"
        self._parts.append(parsed)
        self.waiting += len(parsed)
        self._turns = None

    @property
    def turns(self) -> Floats:
        """When each waiting line is due. For the last few, that may not be known yet."""
        if self._turns is None:
            self._parts = [Parsed.concat(self._parts)]
            self._turns = _turns(self._parts[0], self.more)
        return self._turns

    @property
    def start(self) -> float:
        """When the first waiting event is due."""
        first = self.turns.searchsorted(-inf, "right")
        return float(self.turns[first]) if first < len(self.turns) else inf

    @property
    def reach(self) -> float:
        """The latest turn that the next batch may hold, as far as this source goes."""
        turns = self.turns
        if len(turns) > MAX_BATCH_LINES:
            known = turns[MAX_BATCH_LINES - 1]
        else:
            known = inf if not self.more else turns[-1] if len(turns) else -inf
        return min(float(known), self.start + self._span_s)

    def peek(self, lines: int) -> Parsed:
        return Parsed.concat(self._parts)[:lines]

    def take(self, lines: int) -> Parsed:
        self._turns, (parsed,) = self.turns[lines:], self._parts
        self._parts, self.waiting = [parsed[lines:]], self.waiting - lines
        return parsed[:lines]


def _turns(parsed: Parsed, more: bool) -> Floats:
    """Times that never go back. A line that is ahead of the next two goes with the next one."""
    rows = np.flatnonzero(parsed.kind != NO_EVENT)
    time = np.concatenate([parsed.time[rows], np.full(LOOKAHEAD, -inf)])
    own, following = time[:-2], time[1:-1]
    ahead = (own > np.maximum(following, time[2:])) & (following > -inf)
    turns = np.full(len(parsed), -inf)
    turns[rows] = np.where(ahead, following, own)
    if more and len(rows) and len(parsed) - rows[-LOOKAHEAD:][0] < MAX_BATCH_LINES:
        turns = turns[: rows[-LOOKAHEAD:][0]]
    return np.maximum.accumulate(turns)


def next_batch(sources: Sequence[PendingLines], until: float = inf) -> Batch:
    """The lines up to `until` that no source can still precede. Ties go to the earlier source."""
    for source in sources:
        for _ in range(0 if len(source.turns) else CHUNKS_A_BATCH):
            if source.more and source.waiting < MAX_BATCH_LINES / 2:
                source.fill()

    reaches = [source.reach for source in sources]
    horizon = min([*reaches, until])
    parts, turns, passed = [], [], False
    for source, own in zip(sources, reaches, strict=True):
        if len(source.turns) and source.turns[0] <= horizon:
            side = "left" if passed and horizon > -inf else "right"
            due = source.turns[:MAX_BATCH_LINES]
            if lines := int(due.searchsorted(horizon, side)):  # type: ignore[call-overload]
                turns.append(due[:lines])
                parts.append(source.take(lines))
        passed |= own == horizon < inf
    if len(parts) <= 1:
        return parts[0].batch() if parts else Batch.of()
    return Parsed.concat(parts)[np.argsort(np.concatenate(turns), kind="stable")].batch()

"""What is known of each source: a shipper, a file, or the host that an envelope names."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pagecast.engine.time.jumps import JUMP_S
from pagecast.engine.time.repeats import RecentIds, SeenPositions
from pagecast.events import Events, grouped, is_upload, source_name
from pagecast_models.core.arrays import Bools, Floats

MAX_SOURCES = 1000  # the one unheard for longest is forgotten first
STEADY_WITHIN_S = 10  # a lead over the wall clock that stays within this
STEADY_FOR_S = 20  # for this long is an offset of the source's clock, and no backlog


class Loss(NamedTuple):
    lines: int  # so far
    at: float  # the wall clock, at the last of them


@dataclass
class SourceClock:
    latest: float = 0  # the time of the newest event in its last batch
    heard_at: float = 0  # when that was read; 0 in a replay
    offset_s: float = 0  # how far its requests are steadily ahead of the wall clock, or behind
    lead: tuple[float, float] = (0, 0)  # a lead that may prove steady, and since when
    lost: dict[str, Loss] = field(default_factory=dict)  # by reason

    def hear(self, time: Floats, is_request: Bools, now: float | None) -> None:
        self.latest, self.heard_at = float(time.max()), now or 0
        if now is None or not is_request.any():
            return
        lead_s = float(time.max(initial=0, where=is_request)) - now
        if abs(lead_s - self.lead[0]) > STEADY_WITHIN_S or not self.lead[1]:
            self.lead = lead_s, now
        elif now - self.lead[1] >= STEADY_FOR_S:
            self.offset_s = lead_s


@dataclass
class SourceClocks:
    known: dict[str, SourceClock] = field(default_factory=dict)
    positions: SeenPositions = field(default_factory=SeenPositions)
    ids: RecentIds = field(default_factory=RecentIds)

    def receive(self, events: Events, now: float | None) -> tuple[Events, dict[str, Events]]:
        """The events that are new and not from the future; and the others, by reason.

        Requests from a clock that is steadily far ahead are moved back to the present.
        """
        if not len(events):
            return events, {}
        time, amount = events.time.copy(), events.amount.copy()
        for log, rows in grouped(events.source):
            source, is_request = self[source_name(log)], ~is_upload(events.kind[rows])
            source.hear(time[rows], is_request, now)
            if (position := events.position[rows]).all():
                amount[rows] = self.positions.new_amounts(log, position, amount[rows], time[rows])
            if now is not None and source.offset_s > JUMP_S:
                time[rows] -= source.offset_s * (is_request & (time[rows] > now + JUMP_S))

        reasons = {"duplicate": amount < 0}
        if events.id.any():
            seen_at = time if now is None else np.full(len(time), now)
            reasons["duplicate"] |= self.ids.repeated(events.id, seen_at)
        if now is not None:
            reasons["wrong_clock"] = (time > now + JUMP_S) & ~reasons["duplicate"]
        skipped = {reason: events[rows] for reason, rows in reasons.items() if rows.any()}
        events = replace(events, time=time, amount=amount)
        return events[~np.any(list(reasons.values()), 0)] if skipped else events, skipped

    def lose(self, name: str, reason: str, lines: int, now: float | None) -> None:
        lost = self[name].lost
        lost[reason] = Loss(lost.get(reason, Loss(0, 0)).lines + lines, now or 0)

    def __getitem__(self, name: str) -> SourceClock:
        self.known[name] = source = self.known.pop(name, None) or SourceClock()
        if len(self.known) > MAX_SOURCES:
            del self.known[next(iter(self.known))]
        return source

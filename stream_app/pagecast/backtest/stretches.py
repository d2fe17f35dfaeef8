"""Cut a site's tallies into stretches, at whose ends the sections may look at the engine."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from pagecast.backtest.section import LOOK_EVERY_S
from pagecast.engine.messages import Counts, Tally
from pagecast.engine.stages.requests import DORMANT_AFTER_S, RequestForecaster
from pagecast_models.core.sorting import distinct
from pagecast_models.core.units import WINDOW_S


@dataclass
class Stretches:
    """A stretch ends with a minute that has page views or is in an outage, or on a round time."""

    time: int = 0  # the minutes before it have been given
    heard_at: int = 0
    waiting: dict[int, Tally] = field(default_factory=dict)  # by the start of the minute

    def of(self, tally: Tally, engine: RequestForecaster) -> Iterator[tuple[int, Tally]]:
        """The start and the tally of each, which the engine must take before the next is made."""
        self._split(tally)
        end, requests = tally.through // WINDOW_S * WINDOW_S, tally.counts.events
        busy = iter(requests)
        while self.time < end:
            if self.time - self.heard_at >= DORMANT_AFTER_S or not self.time:
                if (woken := next((at for at in busy if at >= self.time), None)) is None:
                    break
                self.time = self.heard_at = woken
            start, outage = self.time, replace(engine.outage)
            until = min(end, start + LOOK_EVERY_S - start % LOOK_EVERY_S)
            stretch = Tally(tally.stream, 0, 0, live=False)
            for minute in range(start, min(until, self.heard_at + DORMANT_AFTER_S), WINDOW_S):
                self.time = stretch.through = minute + WINDOW_S
                if count := requests.get(minute, 0):
                    self.heard_at = minute
                if part := self.waiting.pop(minute, None):
                    stretch.windows = part.windows
                    stretch.ticks += part.ticks
                    stretch.announced += part.announced
                    stretch.amendments += part.amendments
                if (
                    stretch.windows
                    or stretch.ticks
                    or outage.ongoing
                    or outage.observe(minute, count)
                ):
                    break
            stretch.counts = _between(tally.counts, range(start, self.time, WINDOW_S))
            yield start, stretch
        self.waiting = {start: rest for start, rest in self.waiting.items() if start >= end}

    def _split(self, tally: Tally) -> None:
        def minute(time: float) -> Tally:
            start = int(time // WINDOW_S * WINDOW_S)
            if start not in self.waiting:
                self.waiting[start] = Tally(tally.stream, 0, start + WINDOW_S, live=False)
            return self.waiting[start]

        for amendment in tally.amendments:
            minute(amendment.due).amendments.append(amendment)
        if windows := tally.windows:
            for start in distinct(windows.tally.start):
                minute(start).windows = windows.between(start, start + WINDOW_S)
        for tick in tally.ticks:
            minute(tick.start).ticks.append(tick)
        for upload in tally.announced:
            minute(upload[0]).announced.append(upload)


def _between(counts: Counts, minutes: range) -> Counts:
    part = Counts()
    for name, totals in counts.by_name.items():
        if found := {minute: totals[minute] for minute in minutes if minute in totals}:
            part.by_name[name] = found
    for minute in part.events if counts.origins else ():
        part.origins.add(counts.origins.at(minute))
    return part

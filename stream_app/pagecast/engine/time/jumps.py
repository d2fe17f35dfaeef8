"""Tell a wrong timestamp from the first event after a real silence, by the events that follow."""

from dataclasses import dataclass
from math import inf

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ids
from pagecast_models.core.units import DAY_S

JUMP_S = 300  # an event this far ahead of all before it must be confirmed
CONFIRMING = 16  # events after a jump that are asked
OUTVOTED = 2  # a jump is wrong if over this many of them dissent for each that confirms it
DECISIVE = 6  # so many confirming events cannot be outvoted by the rest
FIRST_SPREADS = 25  # among a stream's first events, one this many deviations away is wrong
FIRST_SILENCE_S = 30 * DAY_S  # but a quiet site may be silent so long after its first visit
GAP_GROWTH = 10  # after a confirmed jump, one this many times as long needs no confirmation


@dataclass
class Jumps:
    longest_gap_s: float  # a jump that nothing confirms or refutes is believed up to this length
    earliest: float = -inf  # nothing so long before the stream's first events is believed
    latest: float = -inf  # of the times that were believed

    def judge(self, time: Floats, source: Ids, trusted: Bools, final: bool) -> Bools:
        """Which times are wrong. The answer is short if the rest must wait for more events.

        With `final`, none will come. `trusted` times need no confirmation.
        """
        wrong = np.zeros(len(time), bool)
        if self.latest == -inf and len(time) and not trusted[0]:
            if len(time) <= CONFIRMING and not final:
                return wrong[:0]
            self._begin(time[: CONFIRMING + 1])

        reached = np.maximum.accumulate(np.append(self.latest, time))
        jumps = (time > reached[:-1] + JUMP_S) & ~trusted
        first = int(jumps.argmax()) if jumps.any() else len(time)
        self.latest = float(reached[first])
        events = list(zip(time[first:].tolist(), source[first:].tolist(), strict=True))
        for number, (own, of) in enumerate(events):
            if own > self.latest + JUMP_S and not trusted[first + number]:
                following = events[number + 1 : number + 1 + CONFIRMING]
                # Other sources may simply be behind, so its own source's next events go first.
                asked = [other for other, source_of in following if source_of == of]
                if sum(other >= own - JUMP_S for other in asked) < DECISIVE:
                    if len(following) < CONFIRMING and not final:
                        return wrong[: first + number]
                    if self._is_wrong(own, asked or [other for other, _ in following]):
                        wrong[first + number] = True
                        continue
                self.longest_gap_s = max(self.longest_gap_s, GAP_GROWTH * (own - self.latest))
            if own > self.latest:
                self.latest = own
        return wrong

    def _begin(self, first: Floats) -> None:
        """The first events have none before them, so they are judged against their median."""
        self.latest = float(np.sort(first)[(len(first) - 1) // 2])
        spread_s = float(np.median(np.abs(first - self.latest)))
        self.longest_gap_s = max(self.longest_gap_s, FIRST_SPREADS * spread_s)
        start = float(np.sort(first)[:2][-1])  # two events have reached it
        is_quiet = self.latest - start <= FIRST_SILENCE_S
        self.earliest = (min(start, self.latest) if is_quiet else self.latest) - self.longest_gap_s

    def _is_wrong(self, time: float, following: list[float]) -> bool:
        confirming = sum(other >= time - JUMP_S for other in following)
        dissenting = sum(other >= self.latest - JUMP_S for other in following) - confirming
        unconfirmed = confirming < 2 and time > self.latest + self.longest_gap_s
        return unconfirmed or dissenting > OUTVOTED * confirming

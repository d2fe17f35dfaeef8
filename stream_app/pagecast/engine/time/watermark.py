"""How far a stream's time has come, over all sources."""

from bisect import bisect_right
from dataclasses import dataclass, field
from math import inf

from pagecast.engine.messages import GRACE_S, Reading
from pagecast.settings.forecast import ForecastSettings
from pagecast_models.core.units import WINDOW_S

LIVE_WITHIN_S = {"requests": 900, "uploads": 7 * 86_400}
MISSED_EVENTS = 10  # a silence in which more were expected is unlikely
LONGEST_DELAY_S = 2 * 86_400


@dataclass
class Watermark:
    """The slowest source sets the pace, but a source that has caught up holds nothing back."""

    kind: str
    clocks: dict[int, float] = field(default_factory=dict)  # by source
    rises: list[tuple[float, float]] = field(default_factory=list)  # (read at, best clock)
    latest: float = -inf
    heard_at: float = -inf  # when the last events were read
    paces: dict[int, float] = field(default_factory=dict)  # by source
    live: bool = False  # some event was read soon after its time
    silenced_to: float = -inf  # how far silence alone has moved time
    delay_s: float = 0  # of input that comes in batches: silence moves time this much later
    delay_until: float = -inf

    def hear(self, source: int, reading: Reading, read_at: float | None) -> None:
        self.clocks[source] = reading.clock
        self.latest = max(self.latest, reading.latest)
        if read_at is None:
            return
        self.heard_at, self.paces[source] = max(self.heard_at, read_at), reading.pace
        self.live = self.live or abs(read_at - self.latest) <= LIVE_WITHIN_S[self.kind]
        self._learn_delay(reading.earliest, read_at)
        if not self.rises or reading.clock > self.rises[-1][1]:
            if len(self.rises) > 1 and self.heard_at - self.rises[-2][0] < 1:
                self.rises.pop()  # one rise a second is fine enough
            self.rises.append((self.heard_at, reading.clock))

    def watermark(self, caught_up_at: list[float], settings: ForecastSettings) -> float:
        """No event before this time is still to come. `caught_up_at` has an entry a source."""
        del self.rises[: max(self._risen_by(min(caught_up_at) - settings.idle_s) - 1, 0)]
        slowest = min(self.promises(caught_up_at, settings.idle_s))
        return max(slowest - settings.lateness_s, self._quiet(caught_up_at, settings))

    def promises(self, caught_up_at: list[float], idle_s: float) -> list[float]:
        """How far each source has come."""
        promises = []
        for source, at in enumerate(caught_up_at):
            # Whatever a caught-up source gets next was sent after what the others had read.
            risen = self._risen_by(at - idle_s)
            borrowed = self.rises[risen - 1][1] if risen else -inf
            promises.append(max(self.clocks.get(source, -inf), borrowed))
        return promises

    @property
    def end(self) -> float:
        """The end of the latest event's window."""
        return (self.latest // WINDOW_S + 1) * WINDOW_S if self.latest > -inf else -inf

    def _learn_delay(self, earliest: float, read_at: float) -> None:
        """Input that silence has overtaken once is waited for, as long as it comes that late."""
        if read_at >= self.delay_until:
            self.delay_s = 0
        delay_s = min(read_at - earliest, LONGEST_DELAY_S)
        if earliest < self.silenced_to - GRACE_S[self.kind] or 0 < self.delay_s / 2 < delay_s:
            self.delay_s = max(self.delay_s, delay_s)
            self.delay_until = read_at + 3 * self.delay_s

    def _risen_by(self, read_at: float) -> int:
        return bisect_right(self.rises, (read_at, inf))

    def silent_until(self, caught_up_at: list[float], settings: ForecastSettings) -> float:
        """How far a live stream's time would have come in the present silence of all sources."""
        now = min(caught_up_at)
        if not self.live or now - self.heard_at < settings.idle_s:
            return -inf
        delay_s = self.delay_s if now < self.delay_until else 0
        if now - self.heard_at < WINDOW_S:  # a backfill may be about to go on
            now = min(now, self.latest + now - self.heard_at)
        return now - settings.lateness_s - delay_s

    def _quiet(self, caught_up_at: list[float], settings: ForecastSettings) -> float:
        """Silence closes the last window. It goes further only as far as it is to be expected.

        Uploads may pause, but a busy site that falls silent has more likely had its log held up
        than lost its visitors, and closing those windows would lose the events when they come.
        """
        quiet_s = min(caught_up_at) - self.heard_at
        if self.latest == -inf or not settings.idle_s <= quiet_s < inf:
            return -inf
        if not self.live:
            return self.end if quiet_s >= settings.lateness_s else self.latest - settings.lateness_s
        pace = sum(self.paces.values()) if self.kind == "requests" else 0
        expected_until = max(self.end, self.latest + MISSED_EVENTS / pace) if pace else inf
        mark = min(self.silent_until(caught_up_at, settings), expected_until)
        self.silenced_to = max(self.silenced_to, mark)
        return mark

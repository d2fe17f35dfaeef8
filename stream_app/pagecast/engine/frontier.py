"""How far a lane's time has come, over all sources."""

from bisect import bisect_right
from dataclasses import dataclass, field
from math import inf

from pagecast.engine.messages import WINDOW_S, Reading
from pagecast.settings.forecast import ForecastSettings


@dataclass
class Frontier:
    """The slowest source sets the pace, but a source that has caught up holds nothing back."""

    live_within_s: int  # a lane whose events are read sooner than this follows the wall clock
    clocks: dict[int, float] = field(default_factory=dict)  # by source
    rises: list[tuple[float, float]] = field(default_factory=list)  # (read at, best clock)
    latest: float = -inf
    heard_at: float = -inf  # when the last events were read

    def hear(self, source: int, reading: Reading, read_at: float | None) -> None:
        self.clocks[source] = reading.clock
        self.latest = max(self.latest, reading.latest)
        if read_at is None:
            return
        self.heard_at = max(self.heard_at, read_at)
        if not self.rises or reading.clock > self.rises[-1][1]:
            if len(self.rises) > 1 and self.heard_at - self.rises[-2][0] < 1:
                self.rises.pop()  # one rise a second is fine enough
            self.rises.append((self.heard_at, reading.clock))

    def watermark(self, caught_up_at: list[float], settings: ForecastSettings) -> float:
        """No event before this time is still to come. `caught_up_at` has an entry a source."""
        del self.rises[: max(self._risen_by(min(caught_up_at) - settings.idle_s) - 1, 0)]
        slowest = min(self.promises(caught_up_at, settings.idle_s))
        return max(slowest - settings.lateness_s, self._quiet(min(caught_up_at), settings))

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

    def _risen_by(self, read_at: float) -> int:
        return bisect_right(self.rises, (read_at, inf))

    def _quiet(self, now: float, settings: ForecastSettings) -> float:
        """With every source silent, a live lane runs on; history only closes its last window."""
        quiet_s = now - self.heard_at
        if self.latest == -inf or not settings.idle_s <= quiet_s < inf:
            return -inf
        if abs(self.heard_at - self.latest) <= self.live_within_s:
            # Give a backfill a minute to go on before its lane is moved to the present.
            present = now if quiet_s >= WINDOW_S else self.latest + quiet_s
            return min(present, now) - settings.lateness_s
        return self.end if quiet_s >= settings.lateness_s else self.latest - settings.lateness_s

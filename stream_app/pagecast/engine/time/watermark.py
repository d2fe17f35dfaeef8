"""How far a stream's time has come, over all partitions of the input."""

from bisect import bisect_right
from dataclasses import dataclass, field
from math import inf

from pagecast.engine.messages import Reading
from pagecast.settings.forecast import ForecastSettings
from pagecast_models.core.units import DAY_S, HOUR_S, WEEK_S, WINDOW_S

LIVE_WITHIN_S = {"requests": 900, "uploads": WEEK_S}  # of its time, an event was read
USUAL_DELAY_S = {"requests": 0, "uploads": HOUR_S}  # feeds report uploads after the fact
MISSED_EVENTS = 10  # a silence in which more were expected is a log that is held up
LAST_MINUTE_S = 30  # of silence, after which the latest event's minute closes all the same
PROMPT_S = 5  # input that is older than this when it is read was reported after the fact
NEXT_REPORT_S = 90  # for so long after such input, silence closes no later minute
BACKFILL_SKEW_S = 5  # how much later one partition may be given its share of a history
LONGEST_DELAY_S = 2 * DAY_S
LONGEST_LIVE_DELAY_S = 1800  # input that comes later is history, however regular it is
DELAY_KEPT_S = 300  # at least, and for three times its own length


@dataclass
class Watermark:
    """The slowest partition sets the pace, and the wall clock takes over in a silence."""

    kind: str
    readings: dict[int, Reading] = field(default_factory=dict)  # the last of each partition
    rises: list[tuple[float, float]] = field(default_factory=list)  # (read at, best watermark)
    latest: float = -inf
    heard_at: float = -inf  # when the last events were read
    wait_s: float = 0  # for disorder, as of then
    live: bool = False  # some event was read soon after its time
    silenced_to: float = -inf  # how far silence alone has moved time
    delay_s: float = 0  # of input that comes in batches: silence moves time this much later
    last_delay_s: float = 0  # of the latest such batch
    delay_until: float = -inf

    def hear(self, partition: int, reading: Reading, read_at: float | None) -> None:
        self.readings[partition], self.wait_s = reading, reading.wait_s
        self.latest = max(self.latest, reading.latest)
        if read_at is None:
            return
        self.heard_at = max(self.heard_at, read_at)
        self.live = self.live or abs(read_at - self.latest) <= LIVE_WITHIN_S[self.kind]
        self._learn_delay(reading.earliest, read_at)
        if not self.rises or reading.watermark > self.rises[-1][1]:
            if len(self.rises) > 1 and self.heard_at - self.rises[-2][0] < 0.5:
                self.rises.pop()  # two rises a second are fine enough
            self.rises.append((self.heard_at, reading.watermark))

    def value(self, caught_up_at: list[float], settings: ForecastSettings) -> float:
        """Events before this time are late. `caught_up_at` has an entry for each partition."""
        now, idle_s = min(caught_up_at), settings.idle_s
        del self.rises[: max(self._risen_by(now, idle_s) - 1, 0)]
        slowest = min(self.of_partitions(caught_up_at, idle_s))
        if self.is_silent(now, idle_s):
            return max(slowest, self._in_silence(now, settings.lateness_s))
        return slowest

    def of_partitions(self, caught_up_at: list[float], idle_s: float) -> list[float]:
        """The watermark of each.

        A drained partition takes the best that any had `idle_s` before it was found empty.
        """
        marks = []
        for partition, at in enumerate(caught_up_at):
            own, risen = self.readings.get(partition), self._risen_by(at, idle_s)
            borrowed = self.rises[risen - 1][1] if risen else -inf
            marks.append(max(own.watermark if own else -inf, borrowed))
        return marks

    @property
    def end(self) -> float:
        """The end of the latest event's window."""
        return (self.latest // WINDOW_S + 1) * WINDOW_S if self.latest > -inf else -inf

    def trailing_s(self, now: float) -> float:
        """How far behind the wall clock the stream is expected to be."""
        return self.wait_s + min(self._delay_s(now), LONGEST_LIVE_DELAY_S)

    def is_silent(self, now: float, idle_s: float) -> bool:
        """Whether all partitions were empty at `now`, and had brought nothing for a while."""
        return self.latest > -inf and self._patience_s(idle_s) <= now - self.heard_at < inf

    def by_the_wall_clock(self, now: float) -> float:
        """Where a silent stream would be, if the silence were the visitors' and not the log's."""
        if not self.live:
            return -inf
        quiet_s, trailing_s = now - self.heard_at, self.wait_s + self._delay_s(now)
        if self.heard_at - self.latest > PROMPT_S and quiet_s < NEXT_REPORT_S:
            # A backlog may be about to go on, or the source reports each minute once it is over.
            return min(self.latest + 1 + quiet_s - trailing_s, self.end)
        return now - trailing_s

    def _in_silence(self, now: float, lateness_s: int | None) -> float:
        """Time moves only as far as the stream's pace makes a silence likely.

        Uploads may pause, but a busy site that falls silent has more likely had its log held up
        than lost its visitors. Its minutes stay open, and are forecast when they come.
        """
        wait_s = max(LAST_MINUTE_S, self.wait_s) if lateness_s is None else lateness_s
        over = now - self.heard_at >= wait_s + self._delay_s(now)
        if not self.live:
            return self.end if over else self.latest - wait_s
        pace = sum(one.pace for one in self.readings.values()) if self.kind == "requests" else 0
        likely_until = self.latest + MISSED_EVENTS / pace if pace else inf
        mark = min(self.by_the_wall_clock(now), max(likely_until, self.end if over else -inf))
        self.silenced_to = max(self.silenced_to, mark)
        return mark

    def _learn_delay(self, earliest: float, read_at: float) -> None:
        """Input that silence has overtaken twice is waited for, as long as it comes that late."""
        if read_at >= self.delay_until:
            self.delay_s = self.last_delay_s = 0
        delay_s = min(read_at - earliest, LONGEST_DELAY_S)
        if earliest < self.silenced_to - USUAL_DELAY_S[self.kind] or 0 < self.delay_s / 2 < delay_s:
            self.delay_s = max(self.delay_s, min(self.last_delay_s, delay_s))
            self.last_delay_s, self.silenced_to = delay_s, -inf
            self.delay_until = read_at + max(3 * self.delay_s, 3 * delay_s, DELAY_KEPT_S)

    def _delay_s(self, now: float) -> float:
        return self.delay_s if now < self.delay_until else 0

    def _patience_s(self, idle_s: float) -> float:
        is_current = self.heard_at - self.latest < WINDOW_S
        return idle_s if is_current else max(idle_s, BACKFILL_SKEW_S)

    def _risen_by(self, caught_up_at: float, idle_s: float) -> int:
        return bisect_right(self.rises, (caught_up_at - self._patience_s(idle_s), inf))

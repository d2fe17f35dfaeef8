"""When the next request may start: a steady rate, less when the target struggles."""

from dataclasses import dataclass
from math import inf

FIRST_PAUSE_S = 5.0
LONGEST_PAUSE_S = 300.0
LONGEST_RETRY_AFTER_S = 86_400.0
MAX_STRETCH = 32.0


@dataclass
class Pacer:
    rate_per_s: float
    slow_s: float
    started_at: float = -inf
    paused_until: float = -inf
    pause_s: float = FIRST_PAUSE_S
    stretch: float = 1.0  # of the time between requests

    def wait_s(self, now: float) -> float:
        """Idle time earns no burst."""
        return max(self.started_at + self.stretch / self.rate_per_s, self.paused_until) - now

    def start(self, now: float) -> None:
        self.started_at = now

    def answered(self, took_s: float) -> None:
        """Each slow answer halves the rate; quick ones win it back by degrees."""
        self.pause_s = max(self.pause_s / 2, FIRST_PAUSE_S)
        factor = 2 if took_s > self.slow_s else 0.8
        self.stretch = min(max(self.stretch * factor, 1), MAX_STRETCH)

    def back_off(self, now: float, retry_after_s: float) -> None:
        """Stop for twice as long as last time, and at least for as long as we were asked to."""
        pause_s = max(self.pause_s, min(retry_after_s, LONGEST_RETRY_AFTER_S))
        self.paused_until = max(self.paused_until, now + pause_s)
        self.pause_s = min(2 * self.pause_s, LONGEST_PAUSE_S)

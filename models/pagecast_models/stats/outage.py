"""Tell an outage, of the site or of its log, from a quiet spell."""

from dataclasses import dataclass, field

from pagecast_models.core.decay import decay
from pagecast_models.core.units import DAY_S, WEEK_S

KEEP = decay(1, half_life=30)  # of the rate, for each window
UNEXPLAINED = 20  # bursts of requests that should have come and did not
MIN_WINDOWS = 10  # of evidence for the rate, before any silence is judged
HABIT_SLACK_S = 3600  # by which a habitual silence may end late; twice that, begin early or late


@dataclass
class OutageDetector:
    """Silence is an outage once the recent rate cannot explain it, unless it is a habit.

    Requests come in bursts (a page and its assets), so the rate is counted in bursts: the mean
    over the dispersion. A habit is a silence that also began at this time a day or a week ago.
    """

    rate: float = 0  # requests a window
    noise: float = 0  # their variance, from the differences of neighbours
    weight: float = 0
    previous: int = 0
    missed: float = 0  # bursts, in the present silence
    silent_since: int | None = None
    ongoing: bool = False
    silences: list[tuple[int, int]] = field(default_factory=list)  # long ones of the last week
    rested: int = 0  # windows of that silence which `rate` does not allow for yet

    @property
    def is_doubtful(self) -> bool:
        """Whether one more silent window may lie in an outage."""
        return self.ongoing or self.missed + self.rate > UNEXPLAINED

    @property
    def is_at_rest(self) -> bool:
        """Whether the present silence is certain to be no outage, however long it lasts."""
        most_missed = self.missed + self.rate / (1 - KEEP)
        return self.silent_since is not None and most_missed <= UNEXPLAINED

    def observe(self, start: int, requests: int) -> bool:
        """Take the window at `start`. Returns whether it lies in an outage."""
        if requests:
            self._resume(start)
        elif self.is_at_rest:
            self.rested += 1
            return False
        else:
            if self.silent_since is None:
                self.silent_since = start
            self.missed += self.rate**2 / max(self.noise, self.rate, 1e-9)
            unexplained = self.missed > UNEXPLAINED and self.weight >= MIN_WINDOWS
            self.ongoing = (self.ongoing or unexplained) and not self._habitual(
                self.silent_since, start
            )
        if not self.ongoing:
            self.weight = self.weight * KEEP + 1
            self.rate += (requests - self.rate) / self.weight
            if self.weight > 1:
                self.noise += ((requests - self.previous) ** 2 / 2 - self.noise) / (self.weight - 1)
            self.previous = requests
        return self.ongoing

    def _resume(self, start: int) -> None:
        if self.rested:
            kept = self.weight * KEEP**self.rested
            self.weight = kept + (1 - KEEP**self.rested) / (1 - KEEP)
            self.rate, self.noise = self.rate * kept / self.weight, self.noise * kept / self.weight
            self.rested = 0
        if self.silent_since is not None and start - self.silent_since >= 2 * HABIT_SLACK_S:
            recent = [span for span in self.silences if span[1] > start - WEEK_S - DAY_S]
            self.silences = [*recent, (self.silent_since, start)]
        self.missed, self.silent_since, self.ongoing = 0, None, False

    def _habitual(self, since: int, time: int) -> bool:
        return any(
            abs(since - period_s - begin) <= 2 * HABIT_SLACK_S
            and time - period_s < end + HABIT_SLACK_S
            for begin, end in self.silences
            for period_s in (DAY_S, WEEK_S)
        )

"""Tell a cache that was emptied from one that evicts a page now and then."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

T = TypeVar("T")

LOSSES_OF_A_PURGE = 5  # in a row, with no older copy served between them
PATIENCE_S = 60  # for that many; after it, the losses count as evictions


@dataclass
class PurgeDetector(Generic[T]):
    """It holds each loss back until it is clear whether a purge explains it."""

    sound_at: float = 0  # the cache is known not to have been emptied up to this time
    losses: list[tuple[float, T]] = field(default_factory=list)
    emptied_at: float = 0
    count: int = 0

    def lost(self, time: float, loss: T) -> float | None:
        """A copy was gone too early. Returns when the cache was emptied, if that is now clear."""
        self.losses.append((time, loss))
        if len(self.losses) < LOSSES_OF_A_PURGE:
            return None
        return (self.sound_at + self.losses[0][0]) / 2

    def kept(self, filled_by: float, time: float) -> list[T]:
        """A copy was served. Returns the losses that no purge explains."""
        if filled_by > self.sound_at or time < self.sound_at:
            return []
        self.sound_at = time
        return self._release(time) if self.losses else []

    def wait(self, time: float, lifetime_s: float) -> list[T]:
        """On a quiet site no copy may be seen twice, so proof from before is not waited for."""
        released = self._release(time - PATIENCE_S)
        if not self.sound_at:  # no copy is known to be older than the first record
            self.sound_at = time
        elif not self.losses:
            self.sound_at = max(self.sound_at, time - min(lifetime_s, PATIENCE_S) / 2)
        return released

    def start_over(self, emptied_at: float) -> None:
        self.sound_at = max([emptied_at, *(time for time, _ in self.losses)])
        self.emptied_at, self.losses, self.count = emptied_at, [], self.count + 1

    def _release(self, before: float) -> list[T]:
        released = [loss for time, loss in self.losses if time <= before]
        self.losses = [(time, loss) for time, loss in self.losses if time > before]
        return released

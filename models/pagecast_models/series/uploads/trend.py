"""The level of a series, and how far it has moved since the seasons were learned."""

from dataclasses import dataclass

LEVEL_DAYS = 20
DRIFT_DAYS = 3
MIN_STEPS = 6


@dataclass
class LocalTrend:
    level: float = 0  # counts a step
    counted: float = 0  # recently
    expected: float = 0  # by the seasons, over the same steps

    def learn(self, count: float, profile: float, steps: int) -> None:
        """`steps` have been learned, this one included. A young series drifts faster."""
        self.level += (count - self.level) / min(steps, LEVEL_DAYS * 24)
        keep = 1 - 1 / min(max(steps / 8, MIN_STEPS), DRIFT_DAYS * 24)
        self.counted = self.counted * keep + count
        self.expected = self.expected * keep + profile

    @property
    def drift(self) -> float:
        """The factor that brings the seasonal profile up to date."""
        floor = 10 + self.level
        return (self.counted + floor) / (self.expected + floor)

"""Set spikes apart from the baseline, and forecast what they add to it."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.decay import decay
from pagecast_models.core.units import HOUR_S
from pagecast_models.series.forecast import STEPS
from pagecast_models.series.spike_shape import MIN_SPIKES, shape_of
from pagecast_models.series.uploads.hours import Hours
from pagecast_models.series.uploads.regression import Regression

SIGMAS = 4.5
NOISE_STEPS = 300  # remembered
SIZE_STEPS = 2000
STIFFNESS = 4
HALF_LIFE_EXAMPLES = 2000

# Until more is learned: what follows a spike's first step, a later step, a step that ended high,
# and a pause.
FADE_S = np.array([500, 2700, 900])  # half-lives
AHEAD_S = HOUR_S * (np.arange(STEPS)[:, None] + 0.5)
PRIOR = np.column_stack((0.5 * decay(AHEAD_S, FADE_S), np.zeros(STEPS)))


@dataclass
class Spikes:
    regression: Regression = field(default_factory=Regression)
    noise: float = 0.25  # the variance of the square root of a count; 0.25 is Poisson's
    steps: int = 0
    onsets: int = 0
    size: float = 0  # of spikes' first steps, decayed
    baseline: float = 0  # the counts that they came on top of, decayed alike
    still_high: float = 0  # the excess, at the pace of the last step's last minutes

    def label(self, count: float, expected: float) -> float:
        """The part of `count` that is no spike. The wilder a spike, the less of it is kept."""
        root = (expected + 0.4) ** 0.5
        reach = SIGMAS * max(self.noise, 0.25) ** 0.5
        error = (count + 0.4) ** 0.5 - root
        self.steps += 1
        self.noise += (min(error**2, reach**2) - self.noise) / min(self.steps, NOISE_STEPS)
        if error <= reach or self.steps <= 6:
            return count
        return float((root + reach * (reach / error) ** 0.5) ** 2 - 0.4)

    def learn(self, history: Hours, pace: float | None) -> None:
        """Learn the newest step. `pace` is that of its last minutes, in counts a step."""
        clean, excess = float(history.clean[-1]), float(history.excess[-1])
        self.regression.learn(clean + excess, STIFFNESS, HALF_LIFE_EXAMPLES)
        onset = bool(excess and not history.excess[-3:-1].any())
        self.onsets += onset
        keep = 1 - 1 / SIZE_STEPS
        self.size = self.size * keep + onset * min(excess, 2 * clean)
        self.baseline = self.baseline * keep + clean
        self.still_high = excess / 2 if pace is None else min(max(pace - clean, 0), 2 * excess)

    def forecast(self, history: Hours, baseline: Floats) -> Floats:
        """The course of a spike under way, plus the mean size of those yet to begin."""
        earlier, before, last = np.concatenate(([0, 0], history.excess[-3:]))[-3:]
        if not history.seen[-1]:
            earlier = before = self.still_high = 0
        first = last * (not before and not earlier)
        sizes = np.array([first, last - first, self.still_high, before * (not last)])
        # Large and small spikes teach alike, unless they are lost in the noise.
        noise = 4 * max(self.noise, 0.25) * (baseline + 1)
        weight = sizes.any() / (sizes.max() ** 2 + SIGMAS**2 * noise)
        guess = baseline + PRIOR @ sizes
        mean = self.regression.forecast(sizes * np.ones((STEPS, 1)), guess, weight)
        under_way = np.clip(mean - baseline, 0, 3 * sizes.max())
        return under_way + baseline * (self.size / (self.baseline + 100))

    def shape(self) -> str | None:
        """How spikes go on after their first step, as the forecast has learned it."""
        if self.onsets < MIN_SPIKES:
            return None
        weights = (PRIOR + self.regression.learned)[:3]
        return shape_of(weights[:, 0] + weights[:, 2])


def recurs(history: Hours, count: float, twins: list[int]) -> bool:
    """Whether a like spike was at one of `twins`. If so it was a season, and is put back."""
    for twin in twins:
        whole = history.clean[twin] + history.excess[twin]
        if whole >= count / 1.5 and (history.excess[twin] or whole > 5):
            if whole <= 2 * count:
                history.clean[twin], history.excess[twin] = whole, 0
            return True
    return False

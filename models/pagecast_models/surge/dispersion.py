"""How much noisier than Poisson some counts are."""

from dataclasses import dataclass

import numpy as np

from pagecast_models.core.arrays import Floats

KEEP = 0.5 ** (1 / 720)  # a step


@dataclass
class Dispersion:
    """Variance over mean, from the differences of neighbours, so that trends matter little."""

    squares: float = 20
    counts: float = 20

    @property
    def value(self) -> float:
        return max(self.squares / self.counts, 1)

    def learn(self, recent: Floats) -> None:
        """Compare the last two minutes of [row, minute] counts with the two before."""
        before, after = recent[:, -4] + recent[:, -3], recent[:, -2] + recent[:, -1]
        both = before + after
        # A real spike is clipped, and a huge count has no more say than a large one.
        ratios = np.minimum((after - before) ** 2 / np.maximum(both, 1), 12 * self.value)
        weights = np.minimum(np.maximum(both - 1, 0), 20)
        self.squares = KEEP * self.squares + float(weights @ ratios) + 1e-6
        self.counts = KEEP * self.counts + float(weights.sum()) + 1e-6

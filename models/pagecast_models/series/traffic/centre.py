"""The middle of the forecast: a robust ridge regression for each horizon.

Huber's loss is minimised by reweighting each batch once, with the weights that forecast it.
Examples count in proportion to their traffic, so the error in requests is what is made small.
"""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.ridge import Ridge
from pagecast_models.series.horizons import ANCHORS, OVERLAP
from pagecast_models.series.traffic.features import INTERACTED, PRIOR, QUIET_PRIOR, REGIMES

BUSY, QUIET = (
    np.array([0] * REGIMES * INTERACTED + [prior.get(name, 0) for name in PRIOR])
    for prior in (PRIOR, QUIET_PRIOR)
)
HUBER = 0.8  # mean absolute errors, beyond which an error counts by its size, not its square
NOISE_EXAMPLES = 20  # the prior weighs as this many examples with features as large as the error
TYPICAL_EXAMPLES = 20  # and as this many with features of their typical size


@dataclass
class Centre:
    ridge: Ridge = field(default_factory=lambda: Ridge.of(len(BUSY), ANCHORS.shape))
    learned: Floats | None = None
    # For each anchor: the examples, their weight and their error.
    totals: Floats = field(default_factory=lambda: np.zeros((3, len(ANCHORS))))

    def weights(self, quiet: float) -> Floats:
        """[anchor, feature]. See `Typical.quiet`."""
        return np.tile(_prior(quiet), (len(ANCHORS), 1)) if self.learned is None else self.learned

    def learn(
        self,
        inputs: Floats,
        change: Floats,
        errors: Floats,
        traffic: Floats,
        kept: float,
        quiet: float,
    ) -> None:
        """Arrays are [anchor, example, ...]. `traffic` is 0 for a void example."""
        added = np.array([traffic > 0, traffic, traffic * np.abs(errors)]).sum(-1)
        self.totals = self.totals * kept + added
        examples, weight, error = self.totals[..., None] + 1e-9
        scale = error / weight + 1e-6
        self.ridge.learn(inputs, change, traffic / np.maximum(np.abs(errors), HUBER * scale), kept)
        sizes = self.ridge.gram.diagonal(axis1=1, axis2=2)
        penalty = (NOISE_EXAMPLES * scale * weight + TYPICAL_EXAMPLES * sizes) / examples
        self.learned = self.ridge.solve(OVERLAP[:, None] * penalty, _prior(quiet))


def _prior(quiet: float) -> Floats:
    return np.asarray(BUSY + quiet * (QUIET - BUSY))

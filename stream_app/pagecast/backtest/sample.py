"""The part of a busy site's history that a costly section scores."""

from dataclasses import dataclass, field
from math import sqrt

import numpy as np

from pagecast.report.blocks import Text
from pagecast_models.core.arrays import Floats

WHOLE_VIEWS = 10_000  # so many are always scored
VIEWS_A_MINUTE = 10  # about so many are scored after that, or up to twice as many
THINNER_AFTER_VIEWS = 100_000  # from here on, the sample grows with the square root of the views
LEAST_TILT = 0.2  # of a block's weight
STRIDES = 1, 2, 3, 5, 7, 11, 17, 31, 43  # primes, so that blocks fall at all times of the day


@dataclass
class Sample:
    """A systematic sample of blocks of minutes, chosen by the count of earlier views alone.

    The stride from one block to the next follows the site's mean traffic, but never more than
    doubles the history so far. So the sample is denser at first, which `weights` corrects.
    """

    block: int = 1  # minutes
    density: int = 1  # times the usual share
    longest: int = STRIDES[-1]  # stride
    stride: int = 1  # the blocks from the latest one to the next
    views: int = 0  # offered so far,
    minutes: int = 0  # in these minutes
    next_at: int = 0  # the start of the next block
    taken: list[int] = field(default_factory=list)  # minutes,
    taken_views: list[int] = field(default_factory=list)  # and their views

    def is_due(self, within: int = 0) -> bool:
        """Whether the next minute will be taken, or one of the `within` after it."""
        return len(self.taken) % self.block > 0 or self.next_at <= self.minutes + within

    def offer(self, views: int) -> int | None:
        """Pass a minute that could be scored. Returns its number in the sample, if it is taken."""
        number = len(self.taken) if self.is_due() else None
        if self.minutes == self.next_at:
            self.stride = self._stride()
            self.next_at += self.stride * self.block
        if number is not None:
            self.taken.append(self.minutes)
            self.taken_views.append(views)
        self.views, self.minutes = self.views + views, self.minutes + 1
        return number

    @property
    def share(self) -> float:
        """Of the minutes."""
        return len(self.taken) / self.minutes

    def weights(self) -> Floats:
        """By number: the minutes that each stands for.

        A block stands for the minutes nearest to it. Those weights are then tilted until they
        give the history's views too: the regression estimator of survey sampling.
        """
        block = np.arange(len(self.taken)) // self.block
        starts, lengths = np.array(self.taken[:: self.block]), np.bincount(block)
        stands_for = np.diff([0, *(starts[:-1] + self.block + starts[1:]) / 2, self.minutes])
        # A block that is cut short shares with the one before: a few minutes are too uncertain.
        if lengths[-1] < self.block:
            stands_for[-2:] = stands_for[-2:].sum() * lengths[-2:] / lengths[-2:].sum()
        views = np.bincount(block, self.taken_views) / lengths
        shortfall = self.views - stands_for @ views
        views -= np.average(views, weights=stands_for)
        if self.share < 1 and (spread := stands_for @ views**2) > 1:
            stands_for *= np.maximum(1 + views * shortfall / spread, LEAST_TILT)
        weights: Floats = stands_for * (self.minutes / stands_for.sum()) / lengths
        return weights[block]

    def note(self) -> list[Text]:
        text = (
            f"These figures are estimates from {self.share:.0%} of the minutes, which are spread "
            "over the history and weighted to stand for all of it."
        )
        return [Text(text)] * (self.share < 1)

    def _stride(self) -> int:
        if self.views < WHOLE_VIEWS:
            return 1
        by_traffic = self.views // (self.minutes * VIEWS_A_MINUTE)
        wanted = by_traffic * sqrt(max(self.views / THINNER_AFTER_VIEWS, 1)) / self.density
        stride = max((one for one in STRIDES if one <= min(wanted, self.longest)), default=1)
        return max(min(stride, self.minutes // self.block), 1)

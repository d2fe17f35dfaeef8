"""The part of a history that is modelled, and the paper's model of it."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from matplotlib.axes import Axes

from pagecast_models.baselines.calzarossa.model import Fit, fill_gaps
from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.core.units import DAY_S

DAY = 24
HORIZONS = (1, 2, 3, 6, 12, 24)
LEAST_HOURS = 5 * DAY
MAX_HOURS = 3 * 365 * DAY  # the latest
TRAINING_SHARE = 0.9

Part = Literal["training", "validation"]


@dataclass(frozen=True)
class Modelled:
    hours: Ints  # on the site's clock; weekends may be left out
    counts: Floats  # outages are filled in, and never scored
    known: Bools
    train: int  # how many hours the model is fitted to
    fit: Fit

    @classmethod
    def of(cls, hours: Ints, counts: Floats) -> Self:
        """`counts` has at least `LEAST_HOURS` that are not NaN."""
        known = ~np.isnan(counts)
        held_out = max(round(known.sum() * (1 - TRAINING_SHARE)), DAY)
        train = int(np.flatnonzero(known)[-held_out])
        counts = fill_gaps(counts, DAY)
        return cls(hours, counts, known, train, Fit.of(counts[:train], DAY))

    def scored(self, part: Part) -> Ints:
        """The steps of a part that every horizon can reach."""
        steps = np.flatnonzero(self.known)
        if part == "validation":
            return steps[steps >= self.train]
        return steps[(steps < self.train) & (steps > self.fit.period + HORIZONS[-1])]

    def ahead(self, steps: Ints, horizon: int) -> tuple[Floats, Floats]:
        """The count and spike probability of each step, as forecast `horizon` hours ahead."""
        means, chances = self.fit.forecast(self.counts, steps - horizon + 1, horizon)
        return means[:, -1], chances[:, -1]

    def label_days(self, axes: Axes, steps: Ints) -> None:
        """Put dates on an axis of steps."""
        midnights = steps[self.hours[steps] % DAY_S == 0]
        ticks = midnights[:: len(midnights) // 11 + 1]
        days = self.hours[ticks].astype("datetime64[s]").tolist()
        axes.set_xticks(ticks, [f"{day:%a} {day.day} {day:%b}" for day in days])

"""The paper's whole model: trend + season + irregular part + spikes."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from statsmodels.tsa.seasonal import STL

from pagecast_models.baselines.calzarossa.arma import SeasonalArma
from pagecast_models.baselines.calzarossa.spectrum import LEAST_CYCLES, Spectrum
from pagecast_models.baselines.calzarossa.spikes import SpikeModel, interpolate, mad_limits
from pagecast_models.baselines.calzarossa.trigonometric import Trigonometric
from pagecast_models.baselines.series import Naive
from pagecast_models.core.arrays import Bools, Floats, Ints

TREND_DEGREE = 4
MEMORY = 200  # steps after which the ARMA part has forgotten how it started


def weekends_differ(counts: Floats, weekend: Bools) -> bool:
    """Whether weekends are so quiet that, as in the paper, weekdays are modelled alone."""
    weekends, weekdays = (counts[days & ~np.isnan(counts)] for days in (weekend, ~weekend))
    return bool(len(weekends) and len(weekdays) and weekends.mean() < weekdays.mean() / 2)


def fill_gaps(counts: Floats, day: int) -> Floats:
    """Each NaN becomes the count of a day before, so that no forecast learns of what followed."""
    counts = counts.copy()
    for step in np.flatnonzero(np.isnan(counts)).tolist():
        counts[step] = counts[step - day if step >= day else step - 1] if step else 0
    return counts


@dataclass(frozen=True)
class Fit:
    period: int
    limits: Floats  # by step of the period: a count above is a spike
    spikes: Bools
    adjusted: Floats  # the counts, with their spikes interpolated
    loess_trend: Floats
    loess_season: Floats
    trend: Trigonometric
    season: Trigonometric
    arma: SeasonalArma
    spike_model: SpikeModel

    @classmethod
    def of(cls, counts: Floats, day: int) -> Self:
        """Fit at least `LEAST_CYCLES` days of `day` steps. A day is the period if none shows.

        A count that is NaN is filled in, but has no part in what a spike is.
        """
        observed, counts = counts, fill_gaps(counts, day)
        period = (Spectrum.of(counts).period if np.ptp(counts) else None) or day
        limits = mad_limits(observed, period)
        spikes = counts > np.resize(limits, len(counts))
        adjusted = interpolate(counts, spikes)
        jump = max(period // 10, 1)
        loess = STL(adjusted, period, seasonal=13, trend_jump=jump, low_pass_jump=jump).fit()
        trend = Trigonometric.fit(
            loess.trend, len(counts), min(TREND_DEGREE, len(counts) // period // 2)
        )
        season = Trigonometric.simplest(loess.seasonal, period)
        steps = np.arange(len(counts))
        arma = SeasonalArma.fit(adjusted - trend(steps) - season(steps), period)
        spike_model = SpikeModel.fit(counts, spikes, period)
        parts = loess.trend, loess.seasonal, trend, season, arma, spike_model
        return cls(period, limits, spikes, adjusted, *parts)

    def forecast(self, counts: Floats, origins: Ints, steps: int) -> tuple[Floats, Floats]:
        """Counts and spike probabilities as [origin, step], each row from `counts[:origin]`.

        `counts` begins as the fitted series did. A spike cannot be interpolated before its next
        neighbour is known, so here it is cut down to its limit.
        """
        first = max(int(origins.min()) - self.period - MEMORY, 0)
        times = np.arange(first, len(counts) + steps)
        regular, past = self.trend(times) + self.season(times), times[:-steps]
        irregular = np.minimum(counts[past], self.limits[past % self.period]) - regular[:-steps]
        ahead = origins[:, None] + np.arange(steps)
        means = regular[ahead - first] + self.arma.forecast(irregular, origins - first, steps)
        chances = np.zeros_like(means)
        previous, earlier = counts[origins - 1], counts[origins - 2]
        for step in range(steps):
            chances[:, step] = self.spike_model.probability(ahead[:, step], previous, earlier)
            means[:, step] = np.maximum(
                means[:, step] + chances[:, step] * self.spike_model.size, 0
            )
            previous, earlier = means[:, step], previous
        return means, chances


@dataclass
class Calzarossa:
    """Fitted once, at the first forecast, as the paper fits its training part.

    Weekdays and weekends are two series if they differ. Naive while a series is too short.
    """

    day: int  # steps
    weekend: Bools  # the calendar: for every step that will be learned or forecast
    counts: list[float] = field(default_factory=list)
    naive: Naive = field(default_factory=Naive)
    kinds: Bools | None = None  # which of the two series each step belongs to
    fits: dict[bool, Fit] = field(default_factory=dict)

    def learn(self, count: float) -> None:
        self.counts.append(count)
        self.naive.learn(count)

    def forecast(self, steps: int) -> Floats:
        counts, now = np.array(self.counts, float), len(self.counts)
        if self.kinds is None:
            self.kinds = self.weekend & weekends_differ(counts, self.weekend[:now])
        means, ahead = self.naive.forecast(steps), self.kinds[now : now + steps]
        for kind in set(ahead.tolist()):
            past = counts[self.kinds[:now] == kind]
            if len(past) >= LEAST_CYCLES * self.day:
                past = fill_gaps(past, self.day)
                if kind not in self.fits:
                    self.fits[kind] = Fit.of(past, self.day)
                origin, wanted = np.array([len(past)]), ahead == kind
                means[wanted] = self.fits[kind].forecast(past, origin, int(wanted.sum()))[0][0]
        return means

"""What the seasons leave: a regression on recent departures from the profile.

Lagged departures are the autoregressive terms, their moving averages stand for the MA terms, and
departures at this time on earlier days are the seasonal terms.
"""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.arrays import Floats
from pagecast_models.series.analogs import analog_forecasts
from pagecast_models.series.history import STEPS, History, PastDays
from pagecast_models.series.regression import Regression

HALF_LIVES = np.array([0.3, 1, 3, 8, 24, 96])  # steps
FADING = 0.5 ** (np.arange(400)[::-1] / HALF_LIVES[:, None])
DAY_FADING = 0.5 ** (np.arange(28) / np.array([1, 3, 10])[:, None])
LAGS = 3
STIFFNESS = 40
HALF_LIFE_STEPS = 3000

# Before anything is learned: the departure of the last few steps goes on, and fades.
PRIOR = np.zeros((STEPS, len(HALF_LIVES)))
PRIOR[:, 1] = 0.3 * 0.85 ** np.arange(STEPS)
PRIOR[:, 2] = 0.3 * 0.97 ** np.arange(STEPS)
PRIOR[:, 3] = 0.2


@dataclass
class Remainder:
    regression: Regression = field(default_factory=Regression)
    late: list[float] = field(default_factory=lambda: [0.0, 0.0])  # see `learn`

    def forecast(
        self, history: History, past: PastDays, profile: Floats, averages: Floats, level: float
    ) -> Floats:
        """The expected counts without spikes."""
        features = self._features(history, past, profile, averages, level)
        prior = np.zeros_like(features)
        prior[:, : PRIOR.shape[1]] = PRIOR
        mean = self.regression.forecast(features, prior, profile, (profile + 1) ** -0.5)
        ceiling = 2 * np.maximum(profile, history.clean[-STEPS:].max())
        return np.clip(mean, 0, np.maximum(ceiling, 2 * averages.max(1)))

    def learn(self, count: float, late: list[float]) -> None:
        """`late` is how much more than their share the last parts of the step had."""
        self.regression.learn(count, STIFFNESS, HALF_LIFE_STEPS)
        self.late = late

    def _features(
        self, history: History, past: PastDays, profile: Floats, averages: Floats, level: float
    ) -> Floats:
        """A row for each coming step, in counts; all zero if the series keeps to its profile."""
        counts, expected = history.clean[-FADING.shape[1] :], history.profile[-FADING.shape[1] :]
        fading = FADING[:, -len(counts) :]
        floor = 1 + 0.03 * profile  # a stray count at night says little about noon
        wanted = fading @ expected
        ratios = ((fading @ counts) - wanted)[:, None] / (wanted[:, None] + floor)
        recent = profile * ratios
        scale = 1 + ratios[2]

        lags = np.zeros(LAGS + len(self.late))
        spread = np.sqrt(expected[-LAGS:] + 0.5)
        lags[: len(spread)] = ((counts[-LAGS:] - expected[-LAGS:]) / spread)[::-1]
        lags[LAGS:] = self.late / spread[-1]

        daily, daily_own = _earlier_days(history, past)
        analogs = np.array(analog_forecasts(history, past, profile)) - profile
        others = np.concatenate((recent[1:5], daily_own[1:2] * profile * scale, analogs[::2]))
        short, over = np.minimum(ratios[2], 0), np.clip(ratios[2], 0, 1)
        return np.concatenate(
            (
                recent,
                lags[:, None] * np.sqrt(profile + 0.5),
                daily * profile,
                daily_own * profile * scale,
                (averages.T - profile) * scale,
                analogs,
                others * np.minimum(profile / (2 * level + 2), 3),  # peak hours respond otherwise
                others[4:] * short,  # and so do slack days
                profile * np.array([short, short**2, over**2, np.full(STEPS, 0.2)]),
            )
        ).T.copy()


def _earlier_days(history: History, past: PastDays) -> tuple[Floats, Floats]:
    """The relative departure at this time on recent days: whole, and beyond that of its day."""
    seen = past.seen[: DAY_FADING.shape[1]]
    days = len(seen)
    fading, profile = DAY_FADING[:, :days], past.profile[:days] * seen
    lead = np.maximum(past.index[:days, :1] + np.arange(-12, 0), 0)
    weights = FADING[2, -12:]
    scale = (history.clean[lead] @ weights + 2) / (history.profile[lead] @ weights + 2)
    counts = fading @ (past.clean[:days] * seen) + 1
    whole = counts / (fading @ profile + 1) - 1
    own = counts / (fading @ (profile * scale[:, None]) + 1) - 1
    return np.minimum(whole, 2), np.minimum(own, 2)

"""What the seasons leave: a regression on recent departures from the profile.

Moving averages of the departure at several speeds span what ARMA terms would, the fastest being
little more than the last step. Departures at this time on earlier days are the seasonal terms.
"""

from dataclasses import dataclass, field
from math import tanh

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.decay import decay
from pagecast_models.core.units import DAY_S, HOUR_S
from pagecast_models.series.forecast import STEPS
from pagecast_models.series.uploads.analogs import analog_forecasts
from pagecast_models.series.uploads.arrivals import PARTS
from pagecast_models.series.uploads.hourly import HourlyCorrection
from pagecast_models.series.uploads.hours import Hours, PastDays
from pagecast_models.series.uploads.regression import Regression

HALF_LIVES = np.array([0.3, 1, 3, 8, 24, 96])  # steps
FADING = decay(np.arange(400)[::-1], HALF_LIVES[:, None])
DAY_FADING = decay(np.arange(28), np.array([1, 3, 10])[:, None])
WITHIN = [0, 2]  # the half-lives at which the parts of a step are followed too
TRUST_KEEP = decay(1, half_life=200)
STIFFNESS = 50
HALF_LIFE_STEPS = 3000

# Before anything is learned: the departure of the last few steps goes on, and fades.
PRIOR = np.zeros((STEPS, len(HALF_LIVES)))
PRIOR[:, 1] = 0.3 * 0.85 ** np.arange(STEPS)
PRIOR[:, 2] = 0.3 * 0.97 ** np.arange(STEPS)
PRIOR[:, 3] = 0.2


@dataclass
class Remainder:
    regression: Regression = field(default_factory=Regression)
    by_hour: HourlyCorrection = field(default_factory=HourlyCorrection)
    surprises: Floats = field(default_factory=lambda: np.zeros((len(WITHIN), PARTS)))  # decayed
    rivals: tuple[float, float] = (0, 0)  # the next step by the profile and by the regression
    errors: tuple[float, float] = (0, 0)  # of those two, squared and decayed

    def forecast(
        self, history: Hours, past: PastDays, profile: Floats, averages: Floats, level: float
    ) -> Floats:
        """The expected counts without spikes."""
        features = self._features(history, past, profile, averages, level)
        guess = profile + np.vecdot(features[:, : PRIOR.shape[1]], PRIOR)
        mean = self.regression.forecast(features, guess, np.ones(STEPS))
        mean[0] = self.by_hour.correct(int(past.wall[0]) % DAY_S // HOUR_S, features[0], mean[0])
        mean = mean.clip(0, 2 * np.maximum(averages.max(1), history.clean[-STEPS:].max()))
        self.rivals = (float(profile[0]), float(mean[0]))
        result: Floats = profile + self._trust() * (mean - profile)
        return result

    def learn(self, history: Hours, surprises: Floats) -> None:
        """`surprises` are those of the parts of the step, from `Arrivals`."""
        count = float(history.clean[-1])
        self.regression.learn(count, STIFFNESS, HALF_LIFE_STEPS)
        self.by_hour.learn(count)
        self.surprises = self.surprises * decay(1, HALF_LIVES[WITHIN, None]) + surprises
        profile, mean = self.rivals
        self.errors = (
            self.errors[0] * TRUST_KEEP + (count - profile) ** 2,
            self.errors[1] * TRUST_KEEP + (count - mean) ** 2,
        )

    def _trust(self) -> float:
        """Near 1 while the regression has lately beaten the bare profile; near 0 if it has lost."""
        without, with_it = self.errors
        return 0.5 + 0.5 * tanh(15 * (without - with_it) / (min(self.errors) + 1e-9))

    def _features(
        self, history: Hours, past: PastDays, profile: Floats, averages: Floats, level: float
    ) -> Floats:
        """A row for each coming step, in counts; all zero if the series keeps to its profile."""
        counts, expected = history.clean[-FADING.shape[1] :], history.profile[-FADING.shape[1] :]
        fading = FADING[:, -len(counts) :]
        floor = 1 + 0.03 * profile  # a stray count at night says little about noon
        wanted = fading @ expected
        totals = wanted[:, None] + floor
        ratios = (fading @ counts - wanted)[:, None] / totals
        recent = profile * ratios
        scale = 1 + ratios[2]
        within = self.surprises[:, :, None] * (profile / totals[WITHIN, None])

        daily, daily_own = _earlier_days(history, past)
        analogs = analog_forecasts(history, past, profile) - profile
        others = np.concatenate((recent[1:5], daily_own[1:2] * profile * scale, analogs[:2]))
        short, over = np.minimum(ratios[2], 0), ratios[2].clip(0, 1)
        return np.concatenate(
            (
                recent,
                within.reshape(-1, STEPS),
                daily * profile,
                daily_own * profile * scale,
                (averages.T - profile) * scale,
                analogs,
                others * np.minimum(profile / (2 * level + 2), 3),  # peak hours respond otherwise
                others[4:] * short,  # and so do slack days
                profile * np.array([short, short**2, over**2, np.full(STEPS, 0.2)]),
            )
        ).T.copy()


def _earlier_days(history: Hours, past: PastDays) -> tuple[Floats, Floats]:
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

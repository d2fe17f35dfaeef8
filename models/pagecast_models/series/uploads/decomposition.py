"""The parts together, an hour at a time: trend + seasons + remainder + spikes."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri

from pagecast_models.core.arrays import Floats
from pagecast_models.core.calendar import Calendar
from pagecast_models.core.units import DAY_S, HOUR_S
from pagecast_models.series.clock import WINDOW_DAYS, in_zone, likeliest_zone
from pagecast_models.series.forecast import LEVELS, Forecast
from pagecast_models.series.periods import Periods
from pagecast_models.series.uploads.arrivals import Arrivals
from pagecast_models.series.uploads.classifier import SpikeClassifier
from pagecast_models.series.uploads.hours import Hours, PastDays
from pagecast_models.series.uploads.remainder import Remainder
from pagecast_models.series.uploads.seasons import Seasons
from pagecast_models.series.uploads.spikes import Spikes, recurs
from pagecast_models.series.uploads.spread import Spread, gamma_quantiles
from pagecast_models.series.uploads.trend import LocalTrend

READY_STEPS = 48
CLASSIFY_AFTER_DAYS = 7  # spikes are rare: before this there is too little to learn from
REVIEW_EVERY_S = 6 * HOUR_S
PERIOD_DAYS = 84
NORMAL_SCORES = ndtri(LEVELS)


@dataclass
class Issued:
    """What the last forecast held for the step under way."""

    twins: list[int]  # in the history: this time yesterday, last week and a period ago
    profile: float
    usual: float
    baseline: float
    variance: float


@dataclass
class Decomposition:
    """Each hour, call `learn` or `skip` once, and then `forecast` once."""

    history: Hours
    arrivals: Arrivals = field(default_factory=Arrivals)
    trend: LocalTrend = field(default_factory=LocalTrend)
    periods: Periods = field(default_factory=Periods)
    seasons: Seasons = field(default_factory=Seasons)
    remainder: Remainder = field(default_factory=Remainder)
    spikes: Spikes = field(default_factory=Spikes)
    spread: Spread = field(default_factory=Spread)
    classifier: SpikeClassifier = field(default_factory=SpikeClassifier)
    zone: str | None = None  # inferred
    issued: Issued | None = None
    learned: int = 0  # steps

    @property
    def ready(self) -> bool:
        return self.learned >= READY_STEPS

    def learn(self, minutes: Floats) -> None:
        """Take the counts of each minute of the step that begins at `history.end`."""
        history, count = self.history, float(minutes.sum())
        issued = self.issued if self.learned else None
        clean = count if issued is None else self._without_spike(count, issued)
        profile = clean if issued is None else issued.profile
        kept = clean / count if count else 0
        pace = self.arrivals.closing_pace(history.end, minutes) if clean < count else None
        surprises = self.arrivals.learn(history.end, minutes * kept, profile)
        history.append(clean, count - clean, profile, seen=True)
        self.learned += 1
        self.trend.learn(clean, profile, self.learned)
        if issued is None:
            self._forget_forecasts()
            return
        self.seasons.learn(history)
        self.remainder.learn(history, surprises)
        self.spikes.learn(history, pace)
        self.spread.learn(count)
        if self.learned > CLASSIFY_AFTER_DAYS * 24:
            self.classifier.learn(count)

    def skip(self, guess: float) -> None:
        """Pass a step that was not seen whole. `guess` stands in until one has been."""
        if not self.learned and guess:
            self.trend.level = guess
        profile = self.issued.profile if self.issued else self.trend.level
        self.history.append(profile, 0, profile, seen=False)
        self.remainder.surprises[:] = 0

    def jump(self, steps: int) -> None:
        """Pass any number of unseen steps at once, with no forecasts."""
        self.history.append(self.trend.level, 0, self.trend.level, seen=False, steps=steps)
        self.remainder.surprises[:] = 0
        self._forget_forecasts()

    def forecast(self, calendar: Calendar, threshold: float) -> Forecast:
        """The steps from `history.end` on. One above `threshold` is a spike."""
        history, level = self.history, self.trend.level
        calendar = self._review(calendar)
        past = PastDays.of(history, calendar)
        profile, averages = self.seasons.forecast(history, calendar, self.periods, level)
        usual = profile * self.trend.drift
        baseline = self.remainder.forecast(history, past, profile, averages, level)
        spike = self.spikes.forecast(history, baseline)
        mean = baseline + spike
        variance, low, high = self.spread.forecast(mean, spike, level)
        chance = self.classifier.forecast(history, past, mean, variance, threshold)

        twins = past.index[:7:6, 0][past.seen[:7:6, 0]].tolist()
        if 1 < (period := len(self.periods.factors)) <= len(history):
            twins.append(len(history) - period)
        first = (float(part[0]) for part in (profile, usual, baseline, variance))
        self.issued = Issued(twins, *first)
        return Forecast(
            history.end,
            HOUR_S,
            self.ready,
            mean,
            low,
            high,
            gamma_quantiles(mean, variance, NORMAL_SCORES),
            usual,
            level * self.trend.drift,
            spike,
            threshold,
            chance,
        )

    def _without_spike(self, count: float, issued: Issued) -> float:
        expected = issued.baseline
        if issued.twins:  # capped, so that a long surge still counts as a spike
            expected = min(expected, 1.5 * issued.usual + 1)
        clean = self.spikes.label(count, expected)
        return count if clean < count and recurs(self.history, count, issued.twins) else clean

    def _review(self, calendar: Calendar) -> Calendar:
        """Now and then, look again at the clock and the periods."""
        history = self.history
        due = history.end % REVIEW_EVERY_S == 0
        if calendar.zone is None:
            if due:
                self.zone = likeliest_zone(*history.last_days(WINDOW_DAYS), self.zone)
            calendar = in_zone(calendar, self.zone)
        days = self.learned // 24
        if history.end % (REVIEW_EVERY_S if days < 7 else DAY_S if days < 28 else 3 * DAY_S) == 0:
            times, counts = history.last_days(PERIOD_DAYS)
            before, self.periods = self.periods, Periods.of(times, counts, HOUR_S, calendar)
            if before.off_the_clock_s != self.periods.off_the_clock_s:
                # What was learned only made up for the wrong profile.
                self.seasons, self.remainder = Seasons(), Remainder()
        return calendar

    def _forget_forecasts(self) -> None:
        self.issued = None
        self.seasons.averages = np.zeros(0)
        for part in (self.seasons, self.remainder, self.spikes):
            part.regression.pending.clear()
        self.spread.pending.clear()
        self.classifier.pending.clear()

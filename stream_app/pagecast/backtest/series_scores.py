"""Score a series' forecasts. The baselines run afterwards, but also a step at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from math import ceil
from typing import Self
from zoneinfo import ZoneInfo

import numpy as np

from pagecast.backtest.baselines import PRODUCT, best_baseline, ratio
from pagecast.backtest.calibration import Calibration, Group
from pagecast.backtest.verdicts import Comparison
from pagecast.engine.outputs.outcomes import StepTrial
from pagecast.records.base import moment
from pagecast.report.blocks import span
from pagecast.support.wall_clock import is_weekend, local_seconds
from pagecast_models.baselines.series import Naive, SeasonalNaive, SeriesModel
from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.measures import Errors, interval_score
from pagecast_models.core.units import DAY_S

LEADS = (1, 3, 6, 12, 24)  # steps ahead
SCORED_S = 35 * DAY_S  # the end of the history, but no more than half of it
LEAST_S = DAY_S  # scored
MAX_STEPS = 20_000  # that the baselines learn from
LEAST_SPIKES = 5  # runs of spike steps, for a verdict
MAX_SCORED = 2016  # beyond that, evenly spaced steps


@dataclass(frozen=True)
class HorizonScore:
    horizon_s: int
    rmse: dict[str, float]  # by model
    mae: dict[str, float]
    best_baseline: str | None
    ratio: float | None  # of the RMSEs
    mean_error: float  # actual minus forecast
    coverage: float
    interval_score: float
    spike_brier: float
    spike_calibration: list[Group]


@dataclass(frozen=True)
class SeriesScore:
    step_s: int
    scored: int  # steps
    since: datetime
    spikes: int
    constant_spike_brier: float  # of the best constant probability, chosen in hindsight
    horizons: list[HorizonScore]


@dataclass(frozen=True)
class Steps:
    """Consecutive steps. All but the time is NaN where the engine wrote nothing."""

    step_s: int
    times: Ints
    actual: Floats
    threshold: Floats
    forecasts: Floats  # [origin, lead, field], as in `StepTrial.steps`

    @classmethod
    def of(cls, trials: Sequence[StepTrial]) -> Self:
        last = trials[-1]
        first = max(trials[0].time, last.time - (MAX_STEPS - 1) * last.step_s)
        times = np.arange(first, last.time + 1, last.step_s)
        actual, threshold = np.full((2, len(times)), np.nan)
        forecasts = np.full((len(times), len(last.steps), 4), np.nan)
        for trial in trials:
            if (at := (trial.time - first) // last.step_s) >= 0:
                actual[at], threshold[at] = trial.actual, trial.spike_threshold
                forecasts[at] = trial.steps
        return cls(last.step_s, times, actual, threshold, forecasts)

    @property
    def leads(self) -> tuple[int, ...]:
        return LEADS[: self.forecasts.shape[1]]

    def score(
        self, part: str, baselines: frozenset[str], zone: ZoneInfo | None
    ) -> tuple[SeriesScore | None, list[Comparison]]:
        """Every horizon and every model is scored on the same steps."""
        length, step_s = len(self.times), self.step_s
        scored = np.arange(max(length - SCORED_S // step_s, length // 2, self.leads[-1]), length)
        for lead in self.leads:  # neither in an outage, nor forecast from within one
            scored = scored[~np.isnan(self.actual[scored - lead + 1])]
        if len(scored) * step_s < LEAST_S:
            return None, []
        scored = scored[:: ceil(len(scored) / MAX_SCORED)]

        models = self._models(baselines, zone, learned=int(scored[0]))
        rivals = {name: self._roll(model, scored) for name, model in models.items()}
        horizons, comparisons, actual = [], [], self.actual[scored]
        busy = int(np.count_nonzero(actual)), "steps with events"
        for column, lead in enumerate(self.leads):
            origins = scored - lead + 1
            means = {PRODUCT: self.forecasts[origins, column, 0]}
            means |= {name: rows[origins, column] for name, rows in rivals.items()}
            horizons.append(self._horizon(column, scored, means))
            squares = {name: (actual - mean) ** 2 for name, mean in means.items()}
            comparisons.append(
                Comparison(part, f"RMSE at {span(lead * step_s)}", squares, *busy, 0.5)
            )

        spikes, since = actual > self.threshold[scored], moment(self.times[scored[0]])
        briers = {
            PRODUCT: (self.forecasts[scored, 0, 3] - spikes) ** 2,
            "a constant": (spikes.mean() - spikes) ** 2,
        }
        runs = int(np.sum(np.diff(spikes.astype(int), prepend=0) > 0))
        name = f"Brier score at {span(step_s)}"
        comparisons.append(
            Comparison(f"Spikes of {part.lower()}", name, briers, runs, "spikes", 1, LEAST_SPIKES)
        )
        found = int(spikes.sum()), float(spikes.var())
        return SeriesScore(step_s, len(scored), since, *found, horizons), comparisons

    def _models(
        self, names: frozenset[str], zone: ZoneInfo | None, learned: int
    ) -> dict[str, SeriesModel]:
        """The season is a week if two have been learned before the scoring starts, else a day."""
        day = max(DAY_S // self.step_s, 2)
        season = 7 * day if learned >= 14 * day else day
        models: dict[str, SeriesModel] = {"naive": Naive(), "seasonal_naive": SeasonalNaive(season)}
        if names & {"holt_winters", "snarimax"}:
            from pagecast_models.baselines.smoothing import HoltWinters, Snarimax

            models |= {"holt_winters": HoltWinters(season), "snarimax": Snarimax(season)}
        if "calzarossa" in names:
            from pagecast_models.baselines.calzarossa.model import Calzarossa

            models["calzarossa"] = Calzarossa(day, is_weekend(local_seconds(self.times, zone)))
        return {name: model for name, model in models.items() if name in names}

    def _roll(self, model: SeriesModel, scored: Ints) -> Floats:
        """A baseline's forecasts as [origin, lead], where a scored step needs them."""
        leads = np.array(self.leads)
        reach = {step - lead + 1: lead for lead in self.leads for step in scored.tolist()}
        means = np.full((len(self.actual), len(leads)), np.nan)
        for origin, count in enumerate(self.actual.tolist()):
            if steps := reach.get(origin):
                means[origin, leads <= steps] = model.forecast(steps)[leads[leads <= steps] - 1]
            model.learn(count)
        return means

    def _horizon(self, column: int, scored: Ints, means: dict[str, Floats]) -> HorizonScore:
        actual, origins = self.actual[scored], scored - self.leads[column] + 1
        _, low, high, chance = self.forecasts[origins, column].T
        errors = {name: Errors.of(actual, values) for name, values in means.items()}
        rmse = {name: error.rmse for name, error in errors.items()}
        spikes, calibration = (actual > self.threshold[origins]).astype(float), Calibration()
        calibration.add(chance, spikes)
        return HorizonScore(
            horizon_s=self.leads[column] * self.step_s,
            rmse=rmse,
            mae={name: error.mad for name, error in errors.items()},
            best_baseline=best_baseline(rmse),
            ratio=ratio(rmse),
            mean_error=errors[PRODUCT].me,
            coverage=float(np.mean((low <= actual) & (actual <= high))),
            interval_score=float(interval_score(actual, low, high).mean()),
            spike_brier=float(np.mean((chance - spikes) ** 2)),
            spike_calibration=calibration.groups(),
        )

"""Score the product's own forecasts as the truth arrives, beside simple baselines."""

from dataclasses import dataclass, field
from math import isnan

import numpy as np

from pagecast.engine.outputs.ahead import Ahead, next_multiple
from pagecast.engine.outputs.outcomes import (
    StepTrial,
    StepTrials,
    VisitTrial,
    VisitTrials,
    heard_until,
)
from pagecast.engine.outputs.protocol import Span
from pagecast.records import Accuracy, Record, Visits
from pagecast.records.accuracy import Score
from pagecast.records.base import header
from pagecast.records.series import SeriesRecord
from pagecast.settings import Settings
from pagecast_models.core.arrays import Floats
from pagecast_models.core.averages import known
from pagecast_models.core.decay import decay
from pagecast_models.core.measures import deviance
from pagecast_models.core.units import DAY_S, WEEK_S
from pagecast_models.stats.half_lives import HALF_LIVES_S, MOMENT
from pagecast_models.stats.series import SeriesHistory
from pagecast_models.stats.site import SiteStats
from pagecast_models.stats.trails import page_id

EVERY_S = 600  # how often visit forecasts are tried, and a site's request scores written
PAGES = 50  # the busiest of a record
LEADS = (1, 6, 24)  # steps ahead
KEEP = decay(1, half_life=168)  # a score's half-life is 168 forecasts: a week of hours


@dataclass
class RunningScores:
    """Decayed means: the share covered, the product's error, then each baseline's."""

    means: Floats
    weight: float = 0
    scored: int = 0

    def add(self, values: Floats) -> None:
        self.weight = self.weight * KEEP + 1
        self.means = self.means + (values - self.means) / self.weight
        self.scored += 1

    def score(self, forecast: str, horizon_s: int, measure: str, baselines: list[str]) -> Score:
        errors = np.sqrt(self.means[1:]) if measure == "rmse" else self.means[1:]
        best = int(errors[1:].argmin())
        error, rival, covered = np.round([errors[0], errors[1 + best], self.means[0]], 4).tolist()
        return Score(
            forecast, horizon_s, measure, error, baselines[best], rival, covered, self.scored
        )


def _enter(ledgers: dict[int, RunningScores], horizon_s: int, values: list[float]) -> None:
    ledgers.setdefault(horizon_s, RunningScores(np.zeros(len(values)))).add(np.array(values))


@dataclass
class VisitScorer:
    """Its baselines are the moving averages that the site's statistics keep."""

    trials: VisitTrials = field(default_factory=VisitTrials)
    ledgers: dict[int, RunningScores] = field(default_factory=dict)  # by horizon

    def advance(self, span: Span, in_outage: bool, records: list[Visits]) -> None:
        end, requests = heard_until(span.counts.events), sum(span.counts.events.values())
        for trial in self.trials.advance(end, requests, span.windows, in_outage):
            actual = trial.actual
            errors = deviance(actual, np.vstack([trial.mean, trial.rivals]), trial.horizon_s)
            covered = np.mean((trial.low <= actual) & (actual <= trial.high))
            _enter(self.ledgers, trial.horizon_s, [float(covered), *errors.mean(axis=1)])
        if span.end % EVERY_S == 0 and records:
            horizons_s = {record.horizon_s for record in records}
            self.ledgers = {h: ledger for h, ledger in self.ledgers.items() if h in horizons_s}
            ready = [record for record in records if record.state == "ready" and record.pages]
            self.trials.open += [_trial(span.stats, record) for record in ready]

    def scores(self) -> list[Score]:
        names = [f"moving_average_{half_life_s}s" for half_life_s in HALF_LIVES_S[:MOMENT]]
        ledgers = sorted(self.ledgers.items())
        return [ledger.score("visits", h, "deviance", names) for h, ledger in ledgers]


def _trial(stats: SiteStats, record: Visits) -> VisitTrial:
    rows, horizon_s = record.pages[:PAGES], record.horizon_s
    pages = np.array([page_id(row.page) for row in rows], np.uint64)
    mean, low, high = np.array([(row.mean, row.low, row.high) for row in rows], float).T
    rivals = horizon_s * stats.rates(stats.pages.find(pages)[0])[:MOMENT]
    return VisitTrial(stats.time, horizon_s, pages, mean, low, high, rivals, np.zeros(len(rows)))


@dataclass
class SeriesScorer:
    """Its baselines are the last step, and the same step a day and a week before."""

    # By the step that they are about: horizon, low, high, and the means, the product's first.
    due: dict[int, list[tuple[int, float, float, list[float]]]] = field(default_factory=dict)
    ledgers: dict[int, RunningScores] = field(default_factory=dict)  # by horizon

    def add(self, trial: StepTrial, history: SeriesHistory) -> None:
        time, step_s = trial.time, trial.step_s
        if trial.state == "ready":
            last = known(history.counts(time - step_s, time, step_s), trial.steps[0][0]).item()
            starts = time - DAY_S, time - WEEK_S
            seasonal = [history.counts(at, at + LEADS[-1] * step_s, step_s) for at in starts]
            rivals = known(np.array(seasonal), last).T.tolist()
            for lead, (mean, low, high, _) in zip(LEADS, trial.steps, strict=False):
                forecast = lead * step_s, low, high, [mean, last, *rivals[lead - 1]]
                self.due.setdefault(time + (lead - 1) * step_s, []).append(forecast)
        for horizon_s, low, high, means in self.due.get(time, []):
            if not isnan(trial.actual):
                errors = [(trial.actual - mean) ** 2 for mean in means]
                _enter(self.ledgers, horizon_s, [low <= trial.actual <= high, *errors])
        self.due = {at: forecasts for at, forecasts in self.due.items() if at > time}

    def scores(self, forecast: str) -> list[Score]:
        names = ["naive", "same_time_yesterday", "same_time_last_week"]
        ledgers = sorted(self.ledgers.items())
        return [ledger.score(forecast, h, "rmse", names) for h, ledger in ledgers]


@dataclass
class Scorer:
    """One for a site's requests, and one for its uploads. Only `ready` forecasts are scored."""

    requests: bool = False
    visits: VisitScorer = field(default_factory=VisitScorer)
    steps: StepTrials = field(default_factory=lambda: StepTrials(LEADS))
    series: SeriesScorer = field(default_factory=SeriesScorer)

    def is_needed(self, settings: Settings) -> bool:
        return "accuracy" in settings.forecast.emit

    def due_at(self, ahead: Ahead, settings: Settings) -> int:
        return next_multiple(ahead.time, EVERY_S)

    def advance(self, span: Span, settings: Settings) -> list[Record]:
        """Score the forecasts that have come due, and note those that the span's records hold."""
        site, end, self.requests = span.site, span.end, "traffic" in span.series
        history = span.series["traffic" if self.requests else "uploads"].history
        in_outage = span.in_outage or span.incomplete  # either way, the truth is not known
        counts, records = span.counts.events, span.records
        series = [record for record in records if isinstance(record, SeriesRecord)]
        visits = [record for record in records if isinstance(record, Visits)]
        written: list[Record] = []
        for trial in self.steps.advance(counts, end, in_outage, series):
            self.series.add(trial, history)
            time = trial.time + trial.step_s
            if not self.requests and time % DAY_S < trial.step_s:
                written += self._record(site, time, "uploads")
        if self.requests:
            self.visits.advance(span, in_outage, visits)
            if end % EVERY_S == 0:
                written += self._record(site, end, "requests")
        return written

    def interrupt(self) -> None:
        """It will not see the coming minutes, so the open trials cannot be decided."""
        self.visits.trials.open, self.steps.open = [], []

    def scores(self) -> list[Score]:
        """The latest scores; none until a forecast has come due."""
        forecast = "traffic" if self.requests else "uploads"
        return self.visits.scores() + self.series.scores(forecast)

    def _record(self, site: str, time: int, stream: str) -> list[Record]:
        scores = self.scores()
        return [Accuracy(**header("accuracy", site, time, stream), scores=scores)] if scores else []

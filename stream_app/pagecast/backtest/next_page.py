"""The next page, the chance of leaving and the wait, for each view."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pagecast.backtest.baselines import PRODUCT, label, verdicts
from pagecast.backtest.calibration import Calibration, Group, points
from pagecast.backtest.clicks import ClickTrial, ClickTrials, Guesser
from pagecast.backtest.dwell import DwellCurves
from pagecast.backtest.section import Contest, Minute
from pagecast.report import plots
from pagecast.report.blocks import Block, Chart, Grid, Text, percent
from pagecast.settings import Settings
from pagecast_models.baselines.next_page import FirstOrderMarkov, MostPopular
from pagecast_models.core.measures import TAIL, interval_score
from pagecast_models.stats.trails import NO_PAGE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LEAST_CLICKS = 100
LOG_WAITS = np.arange(0, 12, 0.002)  # a histogram's bins, to past a day


@dataclass(frozen=True)
class NextPageScore:
    views: int
    clicks: int  # views that another followed
    top1: dict[str, float]  # by model: the share of clicks
    top3: dict[str, float]
    wait_coverage: float
    wait_interval_score: float  # of log(1 + seconds)
    constant_wait_interval_score: float  # of the best constant interval, chosen in hindsight
    exit_brier: float
    constant_exit_brier: float
    top1_calibration: list[Group]
    exit_calibration: list[Group]


class NextPageSection(Contest):
    key, title, needs = "next_page", "Next page", frozenset({"next_page"})

    def __init__(self, settings: Settings, baselines: frozenset[str]) -> None:
        super().__init__(settings, baselines)
        rivals: dict[str, Guesser] = {"markov": FirstOrderMarkov(), "most_popular": MostPopular()}
        rivals = {name: rival for name, rival in rivals.items() if name in baselines}
        self.models = [PRODUCT, *rivals]
        self.trials = ClickTrials([*rivals.values()], settings.forecast.session_timeout_s)
        self.dwell = DwellCurves()
        self.views = self.clicks = self.covered = 0
        self.interval_score = self.exit_error = 0.0
        self.hits = np.zeros((2, len(self.models)))
        self.waits = np.zeros(len(LOG_WAITS), np.int64)
        self.first, self.exits = Calibration(), Calibration()

    def on_minute(self, minute: Minute) -> None:
        self.dwell.add(minute)
        for trial in self.trials.advance(minute):
            self._add(trial)

    def _add(self, trial: ClickTrial) -> None:
        clicked = trial.following != NO_PAGE
        right = (trial.guesses == trial.following[:, None, None]) & clicked[:, None, None]
        chance, leaving, low_s, high_s = trial.answers.T
        self.views += len(clicked)
        self.clicks += int(clicked.sum())
        self.hits += [right[:, :, 0].sum(axis=0), right.any(axis=2).sum(axis=0)]
        self.first.add(chance, right[:, 0, 0])
        self.exits.add(leaving, ~clicked)
        self.exit_error += float(np.sum((leaving - ~clicked) ** 2))
        wait, low, high = np.log1p([trial.wait_s[clicked], low_s[clicked], high_s[clicked]])
        self.covered += int(np.sum((low <= wait) & (wait <= high)))
        self.interval_score += float(interval_score(wait, low, high).sum())
        np.add.at(self.waits, LOG_WAITS.searchsorted(wait), 1)

    def result(self) -> NextPageScore | None:
        if self.clicks < LEAST_CLICKS:
            return None
        shares = (self.hits / self.clicks).tolist()
        top1, top3 = (dict(zip(self.models, row, strict=True)) for row in shares)
        low, high = LOG_WAITS[np.searchsorted(self.waits.cumsum() / self.clicks, [TAIL, 1 - TAIL])]
        stayed = self.clicks / self.views
        return NextPageScore(
            views=self.views,
            clicks=self.clicks,
            top1=top1,
            top3=top3,
            wait_coverage=self.covered / self.clicks,
            wait_interval_score=self.interval_score / self.clicks,
            constant_wait_interval_score=float(
                np.average(interval_score(LOG_WAITS, low, high), weights=self.waits)
            ),
            exit_brier=self.exit_error / self.views,
            constant_exit_brier=stayed * (1 - stayed),
            top1_calibration=self.first.groups(),
            exit_calibration=self.exits.groups(),
        )

    def verdicts(self) -> list[Text]:
        score = self.result()
        assert score
        contests = {
            "on the first guess": {model: 1 - share for model, share in score.top1.items()},
            "on three guesses": {model: 1 - share for model, share in score.top3.items()},
            "on the wait": {
                PRODUCT: score.wait_interval_score,
                "a constant interval": score.constant_wait_interval_score,
            },
            "on leaving": {PRODUCT: score.exit_brier, "a constant": score.constant_exit_brier},
        }
        return verdicts(self.title, contests)

    def blocks(self) -> list[Block]:
        s = self.result()
        assert s
        guesses = [[label(m), percent(s.top1[m]), percent(s.top3[m])] for m in self.models]
        return [
            Text(
                f"{s.views:,} views, of which {s.clicks:,} led to another. "
                f"The 90% interval covered {s.wait_coverage:.1%} of the waits."
            ),
            Grid("Clicks guessed (higher is better)", ["", "first guess", "among three"], guesses),
            Grid(
                "Waiting and leaving (lower is better)",
                ["", "interval score of the wait", "Brier score of leaving"],
                [
                    [PRODUCT, s.wait_interval_score, s.exit_brier],
                    ["best constant", s.constant_wait_interval_score, s.constant_exit_brier],
                ],
            ),
            Chart("Calibration: probabilities, and how often they came true", self._draw),
            *self.dwell.charts(),
        ]

    def _draw(self, figure: "Figure") -> None:
        first, exits = plots.panels(figure, 1, 2)
        plots.reliability(first, "The first candidate is next", *points(self.first.groups()))
        plots.reliability(exits, "The visitor leaves", *points(self.exits.groups()))

"""The next page, the chance of leaving and the wait, for each view."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pagecast.backtest import calibration
from pagecast.backtest.baselines import PRODUCT, label
from pagecast.backtest.calibration import Calibration, Group, points
from pagecast.backtest.clicks import ClickTrial, ClickTrials, Guesser
from pagecast.backtest.dwell import DwellCurves
from pagecast.backtest.section import WARM_UP_S, Contest, Minute
from pagecast.backtest.verdicts import Comparison
from pagecast.report import plots
from pagecast.report.blocks import Block, Grid, Text, percent, span
from pagecast.settings import Settings
from pagecast_models.baselines.next_page import FirstOrderMarkov, MostPopular
from pagecast_models.core.arrays import Floats
from pagecast_models.core.measures import TAIL, interval_score
from pagecast_models.stats.trails import NO_PAGE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LEAST_CLICKS = 100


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
        self.covered = 0
        # For each minute: its views, clicks, interval score, squared error of leaving; the clicks
        # that each model guessed first and among three; and the log of each click's wait.
        self.totals: list[tuple[int, int, float, float]] = []
        self.hits: list[Floats] = []
        self.waits: list[Floats] = []
        self.first, self.exits = Calibration(), Calibration()

    def on_minute(self, minute: Minute) -> None:
        self.dwell.add(minute)
        for trial in self.trials.advance(minute):
            self._add(trial)

    def _add(self, trial: ClickTrial) -> None:
        clicked = trial.following != NO_PAGE
        right = (trial.guesses == trial.following[:, None, None]) & clicked[:, None, None]
        chance, leaving, low_s, high_s = trial.answers.T
        self.hits.append(np.array([right[:, :, 0].sum(axis=0), right.any(axis=2).sum(axis=0)]))
        self.first.add(chance, right[:, 0, 0])
        self.exits.add(leaving, ~clicked)
        wait, low, high = np.log1p([trial.wait_s[clicked], low_s[clicked], high_s[clicked]])
        self.covered += int(np.sum((low <= wait) & (wait <= high)))
        self.waits.append(wait.copy())
        losses = interval_score(wait, low, high).sum(), np.sum((leaving - ~clicked) ** 2)
        self.totals.append((len(clicked), len(wait), *losses))

    def _constant_losses(self) -> tuple[Floats, Floats]:
        """By minute, of the best constant interval and chance of leaving, chosen in hindsight."""
        views, clicks, *_ = np.transpose(self.totals)
        waits, stayed = np.concatenate(self.waits), clicks.sum() / views.sum()
        scores = interval_score(waits, *np.quantile(waits, [TAIL, 1 - TAIL], method="inverted_cdf"))
        minute = np.arange(len(views)).repeat(clicks.astype(int))
        leaving = clicks * (1 - stayed) ** 2 + (views - clicks) * stayed**2
        return np.bincount(minute, scores, len(views)).astype(float), leaving

    def result(self) -> NextPageScore | None:
        if sum(map(len, self.waits)) < LEAST_CLICKS:
            return None
        views, clicks, waiting, leaving = np.sum(self.totals, axis=0).tolist()
        shares = (np.sum(self.hits, axis=0) / clicks).tolist()
        top1, top3 = (dict(zip(self.models, row, strict=True)) for row in shares)
        constant_waiting, constant_leaving = np.sum(self._constant_losses(), axis=1).tolist()
        return NextPageScore(
            views=int(views),
            clicks=int(clicks),
            top1=top1,
            top3=top3,
            wait_coverage=self.covered / clicks,
            wait_interval_score=waiting / clicks,
            constant_wait_interval_score=constant_waiting / clicks,
            exit_brier=leaving / views,
            constant_exit_brier=constant_leaving / views,
            top1_calibration=self.first.groups(),
            exit_calibration=self.exits.groups(),
        )

    def why_unscored(self) -> str:
        return (
            f"only {sum(map(len, self.waits))} of the {LEAST_CLICKS} clicks needed came after the "
            f"first {span(WARM_UP_S)} and before the last {span(self.trials.timeout_s)}"
        )

    def comparisons(self) -> list[Comparison]:
        views, clicks, waiting, leaving = np.transpose(self.totals)
        missed = clicks - np.stack(self.hits, axis=-1)
        first, three = (dict(zip(self.models, rows, strict=True)) for rows in missed)
        constant_waiting, constant_leaving = self._constant_losses()
        clicked, viewed = (int(clicks.sum()), "clicks"), (int(views.sum()), "views")
        waits = {PRODUCT: waiting, "a constant interval": constant_waiting}
        exits = {PRODUCT: leaving, "a constant": constant_leaving}
        return [
            Comparison(self.title, "misses of the first guess", first, *clicked),
            Comparison(self.title, "misses of three guesses", three, *clicked),
            Comparison(self.title, "the wait", waits, *clicked),
            Comparison(self.title, "leaving", exits, *viewed),
        ]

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
            calibration.chart("how often forecasts came true", self._draw, s.exit_calibration),
            *self.dwell.charts(),
        ]

    def _draw(self, figure: "Figure") -> None:
        first, exits = plots.panels(figure, 1, 2)
        plots.reliability(
            first, "The first candidate is next", "probability", *points(self.first.groups())
        )
        plots.reliability(exits, "The visitor leaves", "probability", *points(self.exits.groups()))

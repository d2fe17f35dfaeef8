"""The next page, the chance of leaving and the wait, for each view."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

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
from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.core.measures import TAIL, interval_score
from pagecast_models.core.table import Table
from pagecast_models.stats.trails import NO_PAGE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LEAST_CLICKS = 100


@dataclass(frozen=True)
class NextPageScore:
    scored_share: float  # of the minutes
    views: int  # scored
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


@dataclass
class Outcomes(Table):
    """One row a scored view."""

    minute: Ints  # its number in the sample
    clicked: Bools
    right: Bools  # [view, (first guess, among three), model]
    answers: Floats  # as in `ClickTrial`
    wait_s: Floats

    @classmethod
    def of(cls, trial: ClickTrial) -> Self:
        clicked = trial.following != NO_PAGE
        right = (trial.guesses == trial.following[:, None, None]) & clicked[:, None, None]
        right = np.stack([right[:, :, 0], right.any(axis=2)], axis=1)
        return cls(np.full(len(clicked), trial.number), clicked, right, trial.answers, trial.wait_s)


class NextPageSection(Contest):
    key, title, needs = "next_page", "Next page", frozenset({"next_page"})

    def __init__(self, settings: Settings, baselines: frozenset[str]) -> None:
        super().__init__(settings, baselines)
        rivals: dict[str, Guesser] = {"markov": FirstOrderMarkov(), "most_popular": MostPopular()}
        rivals = {name: rival for name, rival in rivals.items() if name in baselines}
        self.models = [PRODUCT, *rivals]
        self.trials = ClickTrials([*rivals.values()], settings.forecast.session_timeout_s)
        self.dwell = DwellCurves()
        self.outcomes: list[Outcomes] = []
        self.clicks = 0

    def wants(self, settled: bool) -> frozenset[str]:
        return self.needs if settled and self.trials.sample.is_due() else frozenset()

    def on_minute(self, minute: Minute) -> None:
        self.dwell.add(minute)
        for outcomes in map(Outcomes.of, self.trials.advance(minute)):
            self.outcomes.append(outcomes)
            self.clicks += int(outcomes.clicked.sum())

    def result(self) -> NextPageScore | None:
        return self._scored[0] if self.clicks >= LEAST_CLICKS else None

    def comparisons(self) -> list[Comparison]:
        return self._scored[1]

    @cached_property
    def _scored(self) -> tuple[NextPageScore, list[Comparison]]:
        """The constant interval and the constant chance of leaving are chosen in hindsight."""
        views, sample = Outcomes.concat(self.outcomes), self.trials.sample
        clicked, (chance, leaving, low_s, high_s) = views.clicked, views.answers.T
        of_view = sample.weights()[views.minute]
        of_click, minute = of_view * clicked, np.unique(views.minute, return_inverse=True)[1]

        def by_minute(losses: Mapping[str, Floats], weight: Floats) -> dict[str, Floats]:
            """Each model's share of its mean loss."""
            share = weight / weight.sum()
            return {
                k: np.bincount(minute, loss * share).astype(float) for k, loss in losses.items()
            }

        wait, low, high = np.log1p([views.wait_s, low_s, high_s])
        usual = np.quantile(wait, [TAIL, 1 - TAIL], method="inverted_cdf", weights=of_click)
        waits = {
            PRODUCT: interval_score(wait, low, high),
            "a constant interval": interval_score(wait, *usual),
        }
        exits = {
            PRODUCT: (leaving - ~clicked) ** 2,
            "a constant": (np.average(clicked, weights=of_view) - clicked) ** 2,
        }
        first, three = (
            by_minute(dict(zip(self.models, missed, strict=True)), of_click)
            for missed in 1.0 - views.right.transpose(1, 2, 0)
        )
        waits, exits = by_minute(waits, of_click), by_minute(exits, of_view)
        firsts, leavings = Calibration(), Calibration()
        firsts.add(chance, views.right[:, 0, 0], of_view)
        leavings.add(leaving, ~clicked, of_view)
        hits = np.average(views.right, axis=0, weights=of_click).tolist()
        top1, top3 = (dict(zip(self.models, row, strict=True)) for row in hits)
        (waiting, constant_waiting), (brier, constant_brier) = (
            [float(loss.sum()) for loss in losses.values()] for losses in (waits, exits)
        )
        score = NextPageScore(
            scored_share=sample.share,
            views=len(views),
            clicks=self.clicks,
            top1=top1,
            top3=top3,
            wait_coverage=float(np.average((low <= wait) & (wait <= high), weights=of_click)),
            wait_interval_score=waiting,
            constant_wait_interval_score=constant_waiting,
            exit_brier=brier,
            constant_exit_brier=constant_brier,
            top1_calibration=firsts.groups(),
            exit_calibration=leavings.groups(),
        )
        return score, [
            Comparison(self.title, "misses of the first guess", first, self.clicks, "clicks"),
            Comparison(self.title, "misses of three guesses", three, self.clicks, "clicks"),
            Comparison(self.title, "the wait", waits, self.clicks, "clicks"),
            Comparison(self.title, "leaving", exits, len(views), "views"),
        ]

    def why_unscored(self) -> str:
        return (
            f"only {self.clicks} of the {LEAST_CLICKS} clicks needed came after the "
            f"first {span(WARM_UP_S)} and before the last {span(self.trials.timeout_s)}"
        )

    def blocks(self) -> list[Block]:
        s = self.result()
        assert s
        guesses = [[label(m), percent(s.top1[m]), percent(s.top3[m])] for m in self.models]
        return [
            Text(
                f"{s.views:,} views, of which {s.clicks:,} led to another. "
                f"The 90% interval covered {s.wait_coverage:.1%} of the waits."
            ),
            *self.trials.sample.note(),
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
        score, _ = self._scored
        first, exits = plots.panels(figure, 1, 2)
        plots.reliability(
            first, "The first candidate is next", "probability", *points(score.top1_calibration)
        )
        plots.reliability(
            exits, "The visitor leaves", "probability", *points(score.exit_calibration)
        )

"""Visit counts, every ten minutes, against moving averages and Huang's chain."""

from collections import defaultdict, deque
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pagecast.backtest import calibration
from pagecast.backtest.baselines import PRODUCT, best_baseline, label, ratio
from pagecast.backtest.calibration import COUNT_EDGES, Calibration, Group, points
from pagecast.backtest.sample import Sample
from pagecast.backtest.section import WARM_UP_S, Contest, Minute
from pagecast.backtest.verdicts import Comparison
from pagecast.engine.outputs.outcomes import VisitTrial, VisitTrials, views_by_page
from pagecast.report import plots
from pagecast.report.blocks import Block, Cell, Chart, Grid, Text, factor, percent, span
from pagecast.settings import Settings
from pagecast_models.baselines.huang import Huang, Views
from pagecast_models.baselines.visits import HALF_LIVES_S, LastWindow, MovingAverages, pick
from pagecast_models.core.arrays import Floats, Ids
from pagecast_models.core.measures import deviance, interval_score

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EVERY_S = 600
# By views over the last day or so, as known when the forecast is made.
GROUPS = {"busy": slice(0, 50), "quiet": slice(50, 300)}
BLOCK_MINUTES, DENSITY = 60, 5  # of the sample
LEAST_ORIGINS = 6
PLOTTED_ORIGINS = 2 * 144
PLOTTED_PAGES = 3


@dataclass(frozen=True)
class VisitScore:
    horizon_s: int
    pages: str  # busy or quiet
    scored_share: float  # of the minutes
    origins: int
    deviance: dict[str, float]  # by model
    mae: dict[str, float]
    best_baseline: str | None
    ratio: float | None  # of the deviances
    coverage: float
    interval_score: float
    actual_over_forecast: float | None
    calibration: list[Group]


class Sums:
    """Over the forecasts of one horizon and group of pages."""

    def __init__(self) -> None:
        self.origins = self.forecasts = 0  # the forecasts are weighted, as all sums are
        self.errors: Floats = np.zeros((2, 1))  # [deviance or absolute error, model]
        self.totals = np.zeros(4)  # covered, interval score, actual, forecast
        self.calibration = Calibration(COUNT_EDGES)
        self.deviances: list[Floats] = []  # of each origin, by model
        self.viewed = 0  # origins that a view followed

    def add(self, trial: VisitTrial, rows: slice, weight: int) -> None:
        actual, low, high = trial.actual[rows], trial.low[rows], trial.high[rows]
        means = np.vstack([trial.mean, trial.rivals])[:, rows]
        self.origins += 1
        self.forecasts += weight * len(actual)
        errors = deviance(actual, means, trial.horizon_s), np.abs(actual - means)
        self.errors = self.errors + weight * np.sum(errors, axis=2)
        self.deviances.append(weight * errors[0].sum(axis=1))
        self.viewed += bool(actual.any())
        covered = (low <= actual) & (actual <= high)
        totals = covered, interval_score(actual, low, high), actual, means[0]
        self.totals += weight * np.sum(totals, 1)
        self.calibration.add(means[0], actual, weight)

    def score(self, horizon_s: int, pages: str, share: float, models: list[str]) -> VisitScore:
        means = (self.errors / self.forecasts).tolist()
        deviances, mae = (dict(zip(models, row, strict=True)) for row in means)
        coverage, interval, actual, forecast = (self.totals / self.forecasts).tolist()
        return VisitScore(
            horizon_s,
            pages,
            share,
            self.origins,
            deviances,
            mae,
            best_baseline(deviances),
            ratio(deviances),
            coverage,
            interval,
            actual / forecast if forecast else None,
            self.calibration.groups(),
        )


class VisitsSection(Contest):
    key, title, needs = "visits", "Visits", frozenset({"visits"})

    def __init__(self, settings: Settings, baselines: frozenset[str]) -> None:
        super().__init__(settings, baselines)
        self.popularity = MovingAverages((86_400,), max_pages=20_000)
        self.averages, self.last, self.huang = (
            MovingAverages(max_pages=20_000),
            LastWindow(),
            Huang(),
        )
        self.trials, self.sample = VisitTrials(), Sample(BLOCK_MINUTES, DENSITY)
        self.weights: dict[int, int] = {}  # by origin: the origins that it stands for
        self.models = [PRODUCT]
        self.sums: dict[tuple[int, str], Sums] = defaultdict(Sums)
        self.plotted: deque[VisitTrial] = deque(maxlen=PLOTTED_ORIGINS)
        self.names: dict[int, str] = {}  # of the busiest pages

    def on_minute(self, minute: Minute) -> None:
        for trial in self.trials.advance(
            minute.end, minute.requests, minute.window, minute.in_outage
        ):
            for group, rows in GROUPS.items():
                if len(trial.pages[rows]):
                    self.sums[trial.horizon_s, group].add(trial, rows, self.weights[trial.time])
            if trial.horizon_s == max(self.settings.forecast.horizons_s):
                self.plotted.append(trial)
        pages, views = views_by_page(minute.window)
        if minute.in_outage or not (minute.window or self.popularity.minutes):
            return
        for model in self.popularity, self.averages, self.last:
            model.learn(pages, views)
        if minute.window and "huang" in self.baselines:
            trails = minute.window.trails
            self.huang.learn(Views(trails.time, trails.visitor, trails.pages[:, 0].copy()))
        is_taken = minute.settled and self.sample.offer(int(views.sum())) is not None
        if is_taken and minute.end % EVERY_S == 0:
            self.weights[minute.end] = self.sample.stride
            self._try(minute)

    def _try(self, minute: Minute) -> None:
        product, horizons_s = minute.engine.visits, self.settings.forecast.horizons_s
        pages = self.popularity.busiest(GROUPS["quiet"].stop)
        forecast = product.forecast(horizons_s)
        for horizon_s, mean in zip(
            horizons_s, pick(forecast.ids, forecast.mean, pages), strict=True
        ):
            low, high = np.array(product.interval(pages, horizon_s), float)
            rivals = self._rivals(pages, horizon_s)
            self.models = [PRODUCT, *rivals]
            table, actual = (
                np.reshape([*rivals.values()], (len(rivals), len(pages))),
                np.zeros(len(pages)),
            )
            self.trials.open.append(
                VisitTrial(minute.end, horizon_s, pages, mean, low, high, table, actual)
            )
        busiest = pages[:PLOTTED_PAGES]
        self.names = {
            page: name or "?"
            for page, name in zip(busiest.tolist(), product.names(busiest), strict=True)
        }

    def _rivals(self, pages: Ids, horizon_s: int) -> dict[str, Floats]:
        rivals: dict[str, Floats] = {}
        if "moving_average" in self.baselines:
            names = [f"moving_average:{span(s).replace(' ', '_')}" for s in HALF_LIVES_S]
            rivals |= dict(zip(names, self.averages.forecast(pages, horizon_s), strict=True))
        if "last_window" in self.baselines:
            rivals["last_window"] = self.last.forecast(pages, horizon_s)
        if "huang" in self.baselines:
            rivals["huang"] = self.huang.forecast(pages, horizon_s)
            rivals["huang:live_sessions"] = self.huang.forecast(pages, horizon_s, live=True)
        return rivals

    def result(self) -> list[VisitScore]:
        enough = [key for key, sums in self.sums.items() if sums.origins >= LEAST_ORIGINS]
        keys = sorted(enough, key=lambda key: key[::-1])
        return [self.sums[key].score(*key, self.sample.share, self.models) for key in keys]

    def why_unscored(self) -> str:
        origins = max((sums.origins for sums in self.sums.values()), default=0)
        return (
            f"only {origins} of the {LEAST_ORIGINS} forecasts needed came due after the first "
            f"{span(WARM_UP_S)} and outside outages"
        )

    def comparisons(self) -> list[Comparison]:
        return [
            Comparison(
                self.title,
                f"{score.pages} pages at {span(score.horizon_s)}",
                dict(zip(self.models, np.transpose(sums.deviances), strict=True)),
                sums.viewed,
                "forecasts with views",
            )
            for score in self.result()
            for sums in [self.sums[score.horizon_s, score.pages]]
        ]

    def blocks(self) -> list[Block]:
        scores = self.result()
        rows: list[list[Cell]] = [[label(m), *(s.deviance[m] for s in scores)] for m in self.models]
        rows += [
            ["pagecast / best baseline", *(factor(s.ratio) for s in scores)],
            ["inside the 90% interval", *(percent(s.coverage) for s in scores)],
            ["actual / forecast views", *(factor(s.actual_over_forecast) for s in scores)],
        ]
        columns = ["", *(f"{s.pages} {span(s.horizon_s)}" for s in scores)]
        groups = [group for score in scores for group in score.calibration]
        return [
            Text(
                f"{scores[0].origins:,} forecasts, ten minutes apart. Busy pages are the 50 with "
                "the most views lately, quiet pages the next 250. Intervals of small counts cover "
                "more than 90%, because counts are whole."
            ),
            *self.sample.note(),
            Grid("Poisson deviance by horizon (lower is better)", columns, rows),
            *_why_huang_is_twice_the_same(scores),
            self._pages_chart(),
            calibration.chart(
                "views of forecasts, grouped by size", self._draw_calibration, groups
            ),
        ]

    def _pages_chart(self) -> Block:
        longest = span(max(self.settings.forecast.horizons_s))
        if not self.plotted:
            return Text(f"No page is plotted, since no forecast of {longest} came due.")
        return Chart(f"Views of the busiest pages in {longest} (UTC)", self._draw_pages, 5.5)

    def _draw_pages(self, figure: "Figure") -> None:
        last = self.plotted[-1].time
        trials = [t for t in self.plotted if t.time > last - PLOTTED_ORIGINS * EVERY_S]
        times = np.arange(trials[0].time, last + 1, EVERY_S)
        all_axes = plots.panels(figure, len(self.names), sharex=True)
        for axes, (page, name) in zip(all_axes, self.names.items(), strict=True):
            values = np.full((4, len(times)), np.nan)
            for t in trials:
                for row in np.flatnonzero(t.pages == page):
                    at = times.searchsorted(t.time)
                    values[:, at] = t.actual[row], t.mean[row], t.low[row], t.high[row]
            plots.against_actual(axes, plots.dates(times), values[0], values[1], [*values[2:]])
            axes.set(title=plots.shortened(name), ylabel="views")
        plots.legend(figure)

    def _draw_calibration(self, figure: "Figure") -> None:
        scores = self.result()
        horizons_s = sorted({score.horizon_s for score in scores if score.calibration})[:4]
        for axes, horizon_s in zip(
            plots.panels(figure, 1, len(horizons_s)), horizons_s, strict=True
        ):
            for score in scores:
                if score.horizon_s == horizon_s and score.calibration:
                    name = f"{score.pages} pages"
                    plots.reliability(
                        axes, span(horizon_s), "views", *points(score.calibration), name
                    )
            plots.logarithmic(axes)
        plots.legend(figure)


def _why_huang_is_twice_the_same(scores: list[VisitScore]) -> list[Text]:
    if not any(
        s.deviance.get("huang", -1) == s.deviance.get("huang:live_sessions") for s in scores
    ):
        return []
    return [
        Text(
            "Where the two rows of Huang's chain are equal, both forecast no views. That chain has "
            "no arrivals, so it knows only the pages that visitors clicked to from another page."
        )
    ]

"""Uploads and traffic, a step at a time, against the classical forecasters."""

from collections import deque
from functools import cached_property
from typing import TYPE_CHECKING

from pagecast.backtest.baselines import PRODUCT, label
from pagecast.backtest.calibration import points
from pagecast.backtest.section import Contest, Minute
from pagecast.backtest.series_scores import LEADS, LEAST_S, MAX_STEPS, SeriesScore, Steps
from pagecast.backtest.verdicts import Comparison
from pagecast.engine.outputs.outcomes import StepTrial, StepTrials
from pagecast.records import Record
from pagecast.records.series import SeriesRecord
from pagecast.report import plots
from pagecast.report.blocks import Block, Cell, Chart, Grid, Text, factor, percent, span
from pagecast.settings import Settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOTTED = slice(-336, None)  # steps


class SeriesSection(Contest):
    def __init__(self, settings: Settings, baselines: frozenset[str]) -> None:
        super().__init__(settings, baselines)
        self.trials = StepTrials(LEADS)
        self.steps: deque[StepTrial] = deque(maxlen=MAX_STEPS)

    def _observe(
        self, counts: dict[int, int], end: int, in_outage: bool, records: list[Record]
    ) -> None:
        series = [record for record in records if isinstance(record, SeriesRecord)]
        self.steps += self.trials.advance(counts, end, in_outage, series)

    def result(self) -> SeriesScore | None:
        return self._scored[0]

    def comparisons(self) -> list[Comparison]:
        return self._scored[1]

    @cached_property
    def _scored(self) -> tuple[SeriesScore | None, list[Comparison]]:
        if not self.steps:
            return None, []
        return Steps.of(self.steps).score(self.title, self.baselines, self.settings.timezone)

    def why_unscored(self) -> str:
        length = span(sum(step.step_s for step in self.steps))
        return f"the later half of its {length} has under {span(LEAST_S)} outside outages"

    def blocks(self) -> list[Block]:
        score = self.result()
        assert score
        horizons = score.horizons
        models = horizons[0].rmse
        rows: list[list[Cell]] = [[label(m), *(h.rmse[m] for h in horizons)] for m in models]
        rows += [
            ["pagecast / best baseline", *(factor(h.ratio) for h in horizons)],
            ["inside the 90% interval", *(percent(h.coverage) for h in horizons)],
            ["mean of actual - forecast", *(h.mean_error for h in horizons)],
        ]
        briers: list[list[Cell]] = [
            [PRODUCT, *(h.spike_brier for h in horizons)],
            ["best constant", *(score.constant_spike_brier for _ in horizons)],
        ]
        columns = ["", *(span(h.horizon_s) for h in horizons)]
        return [
            Text(
                f"{score.scored:,} steps of {span(score.step_s)} since {score.since:%Y-%m-%d}, "
                f"{score.spikes:,} of them spikes."
            ),
            Grid("RMSE by horizon (lower is better)", columns, rows),
            Grid("Brier score of spikes (lower is better)", columns, briers),
            Chart(
                f"{self.title} in {span(score.step_s)}, one step ahead (UTC)", self._draw_forecast
            ),
            Chart("Error by horizon", self._draw_scores, 3.4),
        ]

    def _draw_forecast(self, figure: "Figure") -> None:
        steps = Steps.of(self.steps)
        times, (mean, low, high, _) = (
            plots.dates(steps.times[PLOTTED]),
            steps.forecasts[PLOTTED, 0].T,
        )
        axes = figure.subplots()
        axes.set_ylabel(f"{self.reads} in {span(steps.step_s)}")
        plots.against_actual(axes, times, steps.actual[PLOTTED], mean, [low, high])
        plots.legend(figure)

    def _draw_scores(self, figure: "Figure") -> None:
        score = self.result()
        assert score
        horizons = score.horizons
        errors, *spikes = plots.panels(figure, 1, 2 if score.spikes else 1)
        for model in horizons[0].rmse:
            values = [h.rmse[model] for h in horizons]
            errors.plot([span(h.horizon_s) for h in horizons], values, "o-", label=label(model))
        ceiling = 2.5 * max(h.rmse[PRODUCT] for h in horizons) or 1  # so that rivals stay apart
        errors.set(
            xlabel="horizon",
            ylabel=f"RMSE, in {self.reads}",
            ylim=(0, min(ceiling, errors.get_ylim()[1])),
        )
        for axes in spikes:
            plots.reliability(
                axes,
                "Spikes, one step ahead",
                "probability",
                *points(horizons[0].spike_calibration),
            )
        plots.legend(figure)


class UploadsSection(SeriesSection):
    key, title, needs = "uploads", "Uploads", frozenset({"uploads"})
    reads = "uploads"

    def on_uploads(self, counts: dict[int, int], end: int, records: list[Record]) -> None:
        self._observe(counts, end, False, records)


class TrafficSection(SeriesSection):
    key, title, needs = "traffic", "Traffic", frozenset({"traffic"})
    reads = "requests"

    def on_minute(self, minute: Minute) -> None:
        self._observe({minute.start: minute.requests}, minute.end, minute.in_outage, minute.records)

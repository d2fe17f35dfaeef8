"""Uploads and traffic, a step at a time, against the classical forecasters."""

from collections import deque
from functools import cached_property
from typing import TYPE_CHECKING

from pagecast.backtest.baselines import PRODUCT, label, verdicts
from pagecast.backtest.calibration import points
from pagecast.backtest.section import Contest, Minute
from pagecast.backtest.series_scores import LEADS, MAX_STEPS, SeriesScore, Steps
from pagecast.engine.outputs.outcomes import StepTrial, StepTrials
from pagecast.records import Record
from pagecast.records.series import SeriesRecord
from pagecast.report import plots
from pagecast.report.blocks import Block, Cell, Chart, Grid, Text, percent, span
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
        return self._score

    @cached_property
    def _score(self) -> SeriesScore | None:
        if not self.steps:
            return None
        return Steps.of(self.steps).score(self.baselines, self.settings.timezone)

    def verdicts(self) -> list[Text]:
        horizons = self._score.horizons if self._score else []
        return verdicts(self.title, {f"at {span(h.horizon_s)}": h.rmse for h in horizons})

    def blocks(self) -> list[Block]:
        assert self._score
        score, horizons = self._score, self._score.horizons
        models = horizons[0].rmse
        rows: list[list[Cell]] = [[label(m), *(h.rmse[m] for h in horizons)] for m in models]
        rows += [
            ["pagecast / best baseline", *(h.ratio for h in horizons)],
            ["inside the 90% interval", *(percent(h.coverage) for h in horizons)],
            ["mean of actual - forecast", *(h.mean_error for h in horizons)],
            ["Brier score of spikes", *(h.spike_brier for h in horizons)],
        ]
        return [
            Text(
                f"{score.scored:,} steps of {span(score.step_s)} since {score.since:%Y-%m-%d}, "
                f"{score.spikes:,} of them spikes. The best constant probability of a spike has a "
                f"Brier score of {score.constant_spike_brier:.3f}."
            ),
            Grid(
                "RMSE by horizon (lower is better)",
                ["", *(span(h.horizon_s) for h in horizons)],
                rows,
            ),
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
        plots.against_actual(figure.subplots(), times, steps.actual[PLOTTED], mean, [low, high])
        plots.legend(figure)

    def _draw_scores(self, figure: "Figure") -> None:
        assert self._score
        horizons = self._score.horizons
        errors, *spikes = plots.panels(figure, 1, 2 if self._score.spikes else 1)
        for model in horizons[0].rmse:
            values = [h.rmse[model] for h in horizons]
            errors.plot([span(h.horizon_s) for h in horizons], values, "o-", label=label(model))
        ceiling = 2.5 * max(h.rmse[PRODUCT] for h in horizons) or 1  # so that rivals stay apart
        errors.set(title="RMSE", ylim=(0, min(ceiling, errors.get_ylim()[1])))
        for axes in spikes:
            plots.reliability(
                axes, "Spikes, one step ahead", *points(horizons[0].spike_calibration)
            )
        plots.legend(figure)


class UploadsSection(SeriesSection):
    key, title, needs = "uploads", "Uploads", frozenset({"uploads"})

    def on_uploads(self, counts: dict[int, int], end: int, records: list[Record]) -> None:
        self._observe(counts, end, False, records)


class TrafficSection(SeriesSection):
    key, title, needs = "traffic", "Traffic", frozenset({"traffic"})

    def on_minute(self, minute: Minute) -> None:
        self._observe({minute.start: minute.requests}, minute.end, minute.in_outage, minute.records)

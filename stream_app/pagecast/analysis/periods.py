"""Lag plots, autocorrelation, and the power spectrum with its periods."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from pagecast.report import plots
from pagecast.report.blocks import Block, Chart, Grid, Text, percent
from pagecast_models.baselines.calzarossa.spectrum import Spectrum
from pagecast_models.core.arrays import Floats

LAGS = (1, 2, 3, 6)
MAX_LAG = 120
MAX_PERIODS = 6


@dataclass(frozen=True)
class Period:
    hours: float
    share: float  # of the variance


@dataclass(frozen=True)
class PeriodResults:
    period_hours: int | None
    periods: list[Period]  # strongest first
    autocorrelation: list[float]  # by lag in hours, from 0


class Periods:
    title = "Periods"

    def __init__(self, counts: Floats) -> None:
        self.counts, self.spectrum = counts, Spectrum.of(counts)
        self.periods = [
            Period(round(p.period, 1), p.share) for p in self.spectrum.peaks[:MAX_PERIODS]
        ]

    def results(self) -> PeriodResults:
        correlations = self.spectrum.autocorrelation[: MAX_LAG + 1].round(4).tolist()
        return PeriodResults(self.spectrum.period, self.periods, correlations)

    def blocks(self) -> list[Block]:
        found: list[Block] = [Text("No period stands out from the noise.")]
        if period := self.spectrum.period:
            rows = [[f"{peak.hours:g} h", percent(peak.share)] for peak in self.periods]
            found = [
                Text(
                    f"The series repeats every {period} hours{', a daily period' * (period == 24)}."
                ),
                Grid("Peaks of the power spectrum", ["period", "share of the variance"], rows),
            ]
        return [
            *found,
            Chart("Lag plots: each hour against an earlier one", self._draw_lags, 2.7),
            Chart("Autocorrelation and its power spectrum", self._draw_spectrum),
        ]

    def _draw_lags(self, figure: Figure) -> None:
        for axes, lag in zip(plots.panels(figure, 1, len(LAGS), sharey=True), LAGS, strict=True):
            pairs = self.counts[:-lag], self.counts[lag:]
            axes.plot(*pairs, ".", markersize=2.5, alpha=0.35, markeredgewidth=0, rasterized=True)
            axes.set_title(f"{lag} h earlier: r = {self.spectrum.autocorrelation[lag]:.2f}")

    def _draw_spectrum(self, figure: Figure) -> None:
        lags, power = plots.panels(figure, 1, 2)
        correlations = self.spectrum.autocorrelation[1 : MAX_LAG + 1]
        lags.vlines(np.arange(len(correlations)) + 1, 0, correlations)
        for bound in (-1.96, 1.96):
            lags.axhline(bound / len(self.counts) ** 0.5, color=plots.INK, linestyle="--", lw=0.8)
        lags.set(title="Dashed: 95% bounds of noise", xlabel="lag in hours")
        lags.set_xticks(range(0, len(correlations) + 1, 24))
        power.plot(1 / self.spectrum.frequencies[1:], self.spectrum.power[1:], linewidth=1)
        for peak in self.periods[:3]:
            top = self.spectrum.power[np.abs(self.spectrum.frequencies * peak.hours - 1) < 0.05]
            spot = peak.hours, top.max(initial=0)
            power.annotate(f"{peak.hours:g} h", spot, xytext=(3, 0), textcoords="offset points")
        power.set(title="Share of the variance", xlabel="period in hours")
        plots.logarithmic(power, "x")

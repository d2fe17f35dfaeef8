"""Lag plots, autocorrelation, and the power spectrum with its periods."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from pagecast.analysis.modelled import Modelled
from pagecast.report import plots
from pagecast.report.blocks import Block, Chart, Grid, Text, percent
from pagecast_models.baselines.calzarossa.spectrum import Spectrum

LAGS = (1, 2, 3, 6)
MAX_LAG = 120
MAX_PERIODS = 6
LABELLED_PEAKS = 2
NOISE_BOUND = 1.96  # standard deviations, which hold 95% of noise
NAMES = {24: ", a daily period", 168: ", a weekly period"}


@dataclass(frozen=True)
class Period:
    hours: float
    share: float  # of the variance


@dataclass(frozen=True)
class PeriodResults:
    period_hours: int | None
    periods: list[Period]  # strongest first
    autocorrelation: list[float]  # by lag in steps, from 0


class PeriodFindings:
    title = "Periods"

    def __init__(self, modelled: Modelled) -> None:
        self.modelled, self.step = modelled, modelled.history.step
        self.spectrum = Spectrum.of(modelled.counts)
        self.peaks = self.spectrum.peaks[:MAX_PERIODS]

    def results(self) -> PeriodResults:
        hours, period = self.modelled.hours(1), self.spectrum.period
        periods = [Period(round(peak.period * hours, 1), peak.share) for peak in self.peaks]
        correlations = self.spectrum.autocorrelation[: MAX_LAG + 1].round(4).tolist()
        return PeriodResults(period and period * hours, periods, correlations)

    def blocks(self) -> list[Block]:
        found: list[Block] = [Text("No period stands out from the noise.")]
        if period := self.spectrum.period:
            name = NAMES.get(self.modelled.hours(period), "")
            rows = [[self._length(peak.period), percent(peak.share)] for peak in self.peaks]
            found = [
                Text(f"The series repeats every {period} {self.step}s{name}."),
                Grid("Peaks of the power spectrum", ["period", "share of the variance"], rows),
            ]
        return [
            *found,
            Chart(f"Lag plots: each {self.step} against an earlier one", self._draw_lags, 2.4),
            Chart("Autocorrelation and its power spectrum", self._draw_spectrum),
        ]

    def _length(self, steps: float) -> str:
        return f"{round(steps, 1):g} {self.step[0]}"

    def _draw_lags(self, figure: Figure) -> None:
        counts, rate = self.modelled.observed, self.modelled.history.rate
        for axes, lag in zip(plots.panels(figure, 1, len(LAGS), sharey=True), LAGS, strict=True):
            pairs = counts[:-lag], counts[lag:]
            axes.plot(*pairs, ".", markersize=2.5, alpha=0.35, markeredgewidth=0, rasterized=True)
            title = f"{self._length(lag)} earlier: r = {self.spectrum.autocorrelation[lag]:.2f}"
            axes.set(title=title, xlabel=f"{rate}, earlier", ylabel=rate)

    def _draw_spectrum(self, figure: Figure) -> None:
        (lags, power), spectrum = plots.panels(figure, 1, 2), self.spectrum
        correlations = spectrum.autocorrelation[1 : MAX_LAG + 1]
        lags.vlines(np.arange(len(correlations)) + 1, 0, correlations)
        noise = NOISE_BOUND / self.modelled.known.sum() ** 0.5
        for bound in (-noise, noise):
            lags.axhline(bound, color=plots.INK, linestyle="--", lw=0.8)
        lags.set(
            title="Dashed: 95% bounds of noise", xlabel=f"lag in {self.step}s", ylabel="correlation"
        )
        lags.set_xticks(range(0, len(correlations) + 1, 24 if self.step == "hour" else 14))
        power.plot(1 / spectrum.frequencies[1:], 100 * spectrum.shares[1:], linewidth=1)
        for peak in self.peaks[:LABELLED_PEAKS]:
            label = f"{self._length(peak.period)}: {percent(peak.share)}"
            spot = peak.period, 100 * peak.share
            power.annotate(label, spot, xytext=(3, 0), textcoords="offset points")
        power.set(xlabel=f"period in {self.step}s", ylabel="% of the variance")
        plots.logarithmic(power, "x")

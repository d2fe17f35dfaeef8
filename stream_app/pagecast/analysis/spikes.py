"""Spikes by median absolute deviation and by z-score, and the model that predicts them."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import average_precision_score

from pagecast.analysis.gaps import runs
from pagecast.analysis.modelled import Modelled
from pagecast.report import plots
from pagecast.report.blocks import Block, Chart, Grid, Text, percent, span
from pagecast_models.baselines.calzarossa import spikes
from pagecast_models.core.units import HOUR_S

PLOTTED_STEPS = 240
LISTED = 20  # the largest spikes; the JSON has all


@dataclass(frozen=True)
class Spike:
    """A run of steps above their MAD limits."""

    start: str  # on the site's clock
    hours: int
    peak: int  # the count of the step that was furthest above its limit
    limit: float  # of that step


@dataclass(frozen=True)
class SpikeResults:
    mad_spikes: int  # steps of the training part
    z_score_spikes: int
    z_score_limit: float
    shapes: dict[str, int]  # runs of MAD spikes
    mean_size: float
    logistic: dict[str, float]  # coefficients
    validation_spikes: int
    brier: float
    constant_brier: float  # of the training part's share of spikes
    average_precision: float | None
    runs: list[Spike]  # of the training and validation parts, in order of time


class SpikeFindings:
    title = "Spikes"

    def __init__(self, modelled: Modelled) -> None:
        self.modelled = modelled
        self.counts = modelled.counts[: modelled.train]
        self.known = modelled.known[: modelled.train]
        self.marked = modelled.fit.spikes & self.known
        self.z_limit = spikes.z_limit(self.counts[self.known])

    def _runs(self) -> list[Spike]:
        modelled, counts = self.modelled, self.modelled.observed
        limits, found = np.resize(modelled.fit.limits, len(counts)), []
        for run in runs(counts > limits):
            top = run.start + int(np.argmax(counts[run] - limits[run]))
            start = modelled.history.when(modelled.starts[run.start])
            hours = modelled.hours(run.stop - run.start)
            found.append(Spike(start, hours, int(counts[top]), round(float(limits[top]), 1)))
        return found

    def results(self) -> SpikeResults:
        modelled, fit = self.modelled, self.modelled.fit
        steps = modelled.scored("validation")
        actual = modelled.counts[steps] > fit.limits[steps % fit.period]
        _, chances = modelled.ahead(steps, 1)
        weights = zip(spikes.FEATURES, fit.spike_model.weights.tolist(), strict=True)
        return SpikeResults(
            mad_spikes=int(self.marked.sum()),
            z_score_spikes=int(np.sum(self.counts[self.known] > self.z_limit)),
            z_score_limit=self.z_limit,
            shapes=spikes.shapes(self.counts, self.marked),
            mean_size=fit.spike_model.size,
            logistic={"intercept": fit.spike_model.intercept, **dict(weights)},
            validation_spikes=int(actual.sum()),
            brier=float(np.mean((chances - actual) ** 2)),
            constant_brier=float(np.mean((self.marked[self.known].mean() - actual) ** 2)),
            average_precision=float(average_precision_score(actual, chances))
            if actual.any()
            else None,
            runs=self._runs(),
        )

    def blocks(self) -> list[Block]:
        found, steps, step = self.results(), int(self.known.sum()), self.modelled.history.step
        rules = [
            (f"{spikes.MAD_LIMIT} scaled MADs above that {step}'s median", found.mad_spikes),
            (f"z-score above {spikes.Z_LIMIT:g} (over {self.z_limit:,.1f})", found.z_score_spikes),
        ]
        blocks: list[Block] = [
            Grid(
                "Spikes in the training part",
                ["rule", f"{step}s", "share"],
                [[rule, count, percent(count / steps)] for rule, count in rules],
            ),
        ]
        if found.runs:
            blocks.append(self._listed(found.runs))
        if not found.mad_spikes:
            return [*blocks, Text("The training part has no MAD spike to plot or to model.")]
        blocks.append(Chart("Spikes, and the interpolation that replaces the MAD ones", self._draw))
        if found.mad_spikes < spikes.LEAST_SPIKES:
            return [*blocks, Text("There are too few spikes to fit a model of them.")]
        shapes = ", ".join(f"{count} {shape}" for shape, count in found.shapes.items())
        return [
            *blocks,
            Text(
                f"Shapes: {shapes}. The mean spike is {found.mean_size:,.1f} above its neighbours."
            ),
            Grid("Logistic model of a spike", ["term", "coefficient"], [*found.logistic.items()]),
            Text(
                f"On the validation part (spikes: {found.validation_spikes}) its Brier score is "
                f"{found.brier:.4f}; that of a constant probability is {found.constant_brier:.4f}."
            ),
        ]

    def _listed(self, found: list[Spike]) -> Grid:
        largest = sorted(found, key=lambda spike: spike.limit - spike.peak)[:LISTED]
        which = f": the {LISTED} largest of {len(found):,}" if len(found) > LISTED else ""
        history = self.modelled.history
        return Grid(
            f"When the MAD spikes were{which}",
            [f"start ({history.zone})", "length", f"peak, in {history.rate}", "limit"],
            [
                [spike.start, span(spike.hours * HOUR_S), spike.peak, spike.limit]
                for spike in sorted(largest, key=lambda spike: spike.start)
            ],
        )

    def _draw(self, figure: Figure) -> None:
        axes, fit = figure.subplots(), self.modelled.fit
        largest = int(np.argmax((self.counts - fit.adjusted) * self.known))
        first = max(min(largest - PLOTTED_STEPS // 2, len(self.counts) - PLOTTED_STEPS), 0)
        steps = np.arange(len(self.counts))[first : first + PLOTTED_STEPS]
        counts, marked = self.modelled.observed[steps], steps[self.marked[steps]]
        axes.plot(steps, counts, color=plots.FAINT, linewidth=1, label="actual")
        axes.plot(steps, np.where(self.known, fit.adjusted, np.nan)[steps], label="adjusted")
        axes.plot(marked, self.counts[marked], "o", markersize=4, label="MAD spike")
        axes.axhline(self.z_limit, color="C3", linestyle="--", linewidth=1, label="z-score limit")
        axes.set_ylim(bottom=0)
        self.modelled.label(axes, steps)
        plots.legend(figure)

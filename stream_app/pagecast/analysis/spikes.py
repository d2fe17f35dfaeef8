"""Spikes by median absolute deviation and by z-score, and the model that predicts them."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import average_precision_score

from pagecast.analysis.modelled import Modelled
from pagecast.report import plots
from pagecast.report.blocks import Block, Chart, Grid, Text, percent
from pagecast_models.baselines.calzarossa import spikes

PLOTTED_HOURS = 240


@dataclass(frozen=True)
class SpikeResults:
    mad_spikes: int  # hours of the training part
    z_score_spikes: int
    z_score_limit: float
    shapes: dict[str, int]  # runs of MAD spikes
    mean_size: float
    logistic: dict[str, float]  # coefficients
    validation_spikes: int
    brier: float
    constant_brier: float  # of the training part's share of spikes
    average_precision: float | None


class Spikes:
    title = "Spikes"

    def __init__(self, modelled: Modelled) -> None:
        self.modelled = modelled
        self.counts = modelled.counts[: modelled.train]
        self.z_limit = spikes.z_limit(self.counts)

    def results(self) -> SpikeResults:
        modelled, fit = self.modelled, self.modelled.fit
        steps = modelled.scored("validation")
        actual = modelled.counts[steps] > fit.limits[steps % fit.period]
        _, chances = modelled.ahead(steps, 1)
        weights = zip(spikes.FEATURES, fit.spike_model.weights.tolist(), strict=True)
        return SpikeResults(
            mad_spikes=int(fit.spikes.sum()),
            z_score_spikes=int(np.sum(self.counts > self.z_limit)),
            z_score_limit=self.z_limit,
            shapes=spikes.shapes(self.counts, fit.spikes),
            mean_size=fit.spike_model.size,
            logistic={"intercept": fit.spike_model.intercept, **dict(weights)},
            validation_spikes=int(actual.sum()),
            brier=float(np.mean((chances - actual) ** 2)),
            constant_brier=float(np.mean((fit.spikes.mean() - actual) ** 2)),
            average_precision=float(average_precision_score(actual, chances))
            if actual.any()
            else None,
        )

    def blocks(self) -> list[Block]:
        found, hours = self.results(), len(self.counts)
        rules = [
            (f"{spikes.MAD_LIMIT} scaled MADs above that hour's median", found.mad_spikes),
            (f"z-score above {spikes.Z_LIMIT:g} (over {self.z_limit:,.1f})", found.z_score_spikes),
        ]
        blocks: list[Block] = [
            Grid(
                "Spikes in the training part",
                ["rule", "hours", "share"],
                [[rule, count, percent(count / hours)] for rule, count in rules],
            ),
            Chart("Spikes, and the interpolation that replaces the MAD ones", self._draw),
        ]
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

    def _draw(self, figure: Figure) -> None:
        axes, fit = figure.subplots(), self.modelled.fit
        largest = int(np.argmax(self.counts - fit.adjusted))
        first = max(min(largest - PLOTTED_HOURS // 2, len(self.counts) - PLOTTED_HOURS), 0)
        steps = np.arange(len(self.counts))[first : first + PLOTTED_HOURS]
        counts, marked = self.counts[steps], steps[fit.spikes[steps]]
        axes.plot(steps, counts, color=plots.FAINT, linewidth=1, label="actual")
        axes.plot(steps, fit.adjusted[steps], label="adjusted")
        axes.plot(marked, self.counts[marked], "o", markersize=4, label="MAD spike")
        axes.axhline(self.z_limit, color="C3", linestyle="--", linewidth=1, label="z-score limit")
        axes.set_ylim(bottom=0)
        self.modelled.label_days(axes, steps)
        plots.legend(figure)

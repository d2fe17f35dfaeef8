"""The decomposition, the model of each part, and the forecasts that they add up to."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import get_args

import numpy as np
from matplotlib.figure import Figure

from pagecast.analysis.modelled import Modelled, Part
from pagecast.report import plots
from pagecast.report.blocks import Block, Cell, Chart, Grid, Text, percent, span
from pagecast_models.baselines.calzarossa.arma import SeasonalArma
from pagecast_models.baselines.calzarossa.trigonometric import Trigonometric
from pagecast_models.core.measures import Errors
from pagecast_models.core.units import HOUR_S

PLOTTED_STEPS = 240


class DecompositionFindings:
    title = "Decomposition"

    def __init__(self, modelled: Modelled) -> None:
        self.modelled, fit = modelled, modelled.fit
        irregular = fit.adjusted - fit.loess_trend - fit.loess_season
        self.parts = {
            "trend": fit.loess_trend,
            "seasonal": fit.loess_season,
            "irregular": irregular,
        }
        total = max(sum(float(part.var()) for part in self.parts.values()), 1e-12)
        self.shares = {name: float(part.var()) / total for name, part in self.parts.items()}

    def results(self) -> dict[str, dict[str, object] | dict[str, float] | SeasonalArma]:
        fit = self.modelled.fit
        return {
            "variance_shares": self.shares,
            "trend": _polynomial(fit.trend),
            "seasonal": _polynomial(fit.season),
            "arma": fit.arma,
        }

    def blocks(self) -> list[Block]:
        fit, arma = self.modelled.fit, self.modelled.fit.arma
        models = [
            *(
                f"trigonometric, degree {part.degree}; explains {part.explained:.0%} of it"
                for part in (fit.trend, fit.season)
            ),
            f"ARMA (1,2) x (1,0) of period {arma.period}",
        ]
        shares = zip(self.shares.items(), models, strict=True)
        return [
            Grid(
                "Loess decomposition of the adjusted training part",
                ["part", "share of the variance", "model"],
                [[name, percent(share), model] for (name, share), model in shares],
            ),
            Grid(
                "ARMA coefficients",
                ["AR 1", "MA 1", "MA 2", "seasonal AR 1"],
                [[arma.ar, *arma.ma, arma.seasonal_ar]],
            ),
            Chart("The parts over the last five periods of training", self._draw_parts, 6),
            Chart("The trend over the whole training part", self._draw_trend, 2.6),
        ]

    def _draw_parts(self, figure: Figure) -> None:
        fit = self.modelled.fit
        steps = np.arange(self.modelled.train)[-5 * fit.period :]
        parts, all_axes = (
            {"adjusted": fit.adjusted, **self.parts},
            plots.panels(figure, 4, sharex=True),
        )
        self.modelled.label(all_axes[-1], steps)
        for axes, (name, values) in zip(all_axes, parts.items(), strict=True):
            axes.plot(steps, values[steps], label="series and Loess")
            axes.set(title=name, ylabel=self.modelled.history.rate.replace(" ", "\n", 1))
        all_axes[2].plot(steps, fit.season(steps), label="trigonometric fit")
        plots.legend(figure)

    def _draw_trend(self, figure: Figure) -> None:
        axes, fit, steps = figure.subplots(), self.modelled.fit, np.arange(self.modelled.train)
        axes.plot(steps, fit.loess_trend, linewidth=1, label="Loess")
        axes.plot(steps, fit.trend(steps), label="trigonometric fit")
        self.modelled.label(axes, steps)
        plots.legend(figure)


def _polynomial(fit: Trigonometric) -> dict[str, object]:
    return vars(fit) | {"degree": fit.degree, "coefficients": fit.coefficients.tolist()}


@dataclass(frozen=True)
class HorizonErrors:
    horizon_hours: int
    training: Errors
    validation: Errors


class Forecasts:
    title = "Forecasts"

    def __init__(self, modelled: Modelled) -> None:
        self.modelled = modelled

    @cached_property
    def _errors(self) -> list[HorizonErrors]:
        modelled = self.modelled
        parts = [modelled.scored(part) for part in get_args(Part)]
        return [
            HorizonErrors(
                modelled.hours(h),
                *(Errors.of(modelled.counts[s], modelled.ahead(s, h)[0]) for s in parts),
            )
            for h in modelled.horizons
        ]

    def results(self) -> list[HorizonErrors]:
        return self._errors

    def blocks(self) -> list[Block]:
        history = self.modelled.history
        rows: list[list[Cell]] = [
            [
                f"{part}, {span(errors.horizon_hours * HOUR_S)} ahead",
                *vars(getattr(errors, part)).values(),
            ]
            for part in get_args(Part)
            for errors in self._errors
        ]
        return [
            Text(
                "The sum of the trend, seasonal, irregular and spike models. This is the published "
                "method, not pagecast's online forecaster; the backtest command compares the two."
            ),
            Grid(
                f"Errors in {history.rate}; nearer 0 is better",
                ["", "ME", "MAD", "MAPE %", "MSE", "RMSE"],
                rows,
            ),
            *(
                Chart(f"One {history.step} ahead, in the {part} part", partial(self._draw, part))
                for part in get_args(Part)
            ),
        ]

    def _draw(self, part: Part, figure: Figure) -> None:
        axes, modelled = figure.subplots(), self.modelled
        scored = modelled.scored(part)
        steps = np.arange(scored[0], scored[-1] + 1)[-PLOTTED_STEPS:]
        plots.against_actual(axes, steps, modelled.observed[steps], modelled.ahead(steps, 1)[0])
        modelled.label(axes, steps)
        plots.legend(figure)

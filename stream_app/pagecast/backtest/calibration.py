"""Forecasts grouped by size, beside the outcomes of each group."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pagecast.report.blocks import Block, Chart, Text
from pagecast_models.core.arrays import Bools, Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PROBABILITY_EDGES = np.linspace(0.1, 0.9, 9)
COUNT_EDGES = np.logspace(-5, 29, 35, base=2)
LEAST_FORECASTS = 10  # in a group that is shown


@dataclass(frozen=True)
class Group:
    forecast: float  # means
    actual: float
    forecasts: int


class Calibration:
    def __init__(self, edges: Floats = PROBABILITY_EDGES) -> None:
        self.edges = edges
        self.sums = np.zeros((len(edges) + 1, 4))

    def add(self, forecast: Floats, actual: Floats | Bools, weight: Floats | float = 1) -> None:
        rows = np.ones((len(actual), 4))
        rows[:, 0], rows[:, 1], rows[:, 2] = forecast * weight, actual * weight, weight
        np.add.at(self.sums, self.edges.searchsorted(forecast), rows)

    def groups(self) -> list[Group]:
        rows = self.sums[self.sums[:, 3] >= LEAST_FORECASTS].tolist()
        return [Group(forecast / sum_, actual / sum_, int(n)) for forecast, actual, sum_, n in rows]


def points(groups: list[Group]) -> tuple[list[float], list[float]]:
    return [group.forecast for group in groups], [group.actual for group in groups]


def chart(caption: str, draw: Callable[["Figure"], None], groups: list[Group]) -> Block:
    if groups:
        return Chart(f"Calibration: {caption}", draw)
    return Text(f"Calibration is not plotted, since no {LEAST_FORECASTS} forecasts were alike.")

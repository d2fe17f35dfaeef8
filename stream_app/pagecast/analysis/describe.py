"""Descriptive statistics, by weekday and weekend."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.figure import Figure

from pagecast.analysis.history import CountHistory
from pagecast.report import plots
from pagecast.report.blocks import Block, Chart, Grid, Text
from pagecast.support.wall_clock import is_weekend, weekday
from pagecast_models.core.arrays import Bools, Floats
from pagecast_models.core.units import DAY_S, HOUR_S

DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
PLOTTED_HOURS = 3 * 168
COLUMNS = ("mean", "st. dev.", "min", "median", "90%", "99%", "max")


@dataclass(frozen=True)
class Statistics:
    count: int
    mean: float
    std: float
    min: int
    median: float
    p90: float
    p99: float
    max: int

    @classmethod
    def of(cls, values: Floats) -> Self:
        std = float(values.std(ddof=1)) if len(values) > 1 else 0.0
        median, p90, p99 = np.percentile(values, [50, 90, 99]).tolist()
        return cls(
            len(values),
            float(values.mean()),
            std,
            int(values.min()),
            median,
            p90,
            p99,
            int(values.max()),
        )


def _groups(values: Floats, weekend: Bools) -> dict[str, Floats]:
    known = ~np.isnan(values)
    groups = {"weekdays": known & ~weekend, "weekends": known & weekend, "overall": known}
    return {name: values[rows] for name, rows in groups.items() if rows.any()}


class Description:
    title = "Overview"

    def __init__(self, history: CountHistory) -> None:
        self.history = history
        day = history.starts // DAY_S
        whole = np.bincount(day - day[0]) == DAY_S // history.step_s
        self.days = np.unique(day)[whole] * DAY_S
        self.daily = np.bincount(day - day[0], history.counts)[whole]
        self.hourly = history.step_s == HOUR_S
        self.groups = {
            "per_day": _groups(self.daily, is_weekend(self.days)),
            "per_hour": _groups(history.counts, history.weekend) if self.hourly else {},
        }

    def results(self) -> dict[str, dict[str, Statistics]]:
        return {
            key: {name: Statistics.of(values) for name, values in groups.items()}
            for key, groups in self.groups.items()
        }

    def blocks(self) -> list[Block]:
        unit, results = self.history.unit.capitalize(), self.results()
        blocks: list[Block] = [
            Grid(
                f"{unit} per {period}",
                ["", counted, *COLUMNS],
                [[name, *vars(statistics).values()] for name, statistics in groups.items()],
            )
            for period, counted in (("day", "whole days"), ("hour", "hours"))
            if (groups := results[f"per_{period}"])
        ]
        if not self.history.total or np.sum(~np.isnan(self.history.counts)) < 2:
            why = (
                f"only one {self.history.step} is known"
                if self.history.total
                else "every count is 0"
            )
            return [*blocks, Text(f"There are no plots, since {why}.")]
        if np.sum(~np.isnan(self.daily)) > 7 or not self.hourly:
            blocks.append(Chart(f"{unit} per day", self._draw_days, 2.6))
        if self.hourly:
            recent = ", in the last three weeks" if len(self.history.starts) > PLOTTED_HOURS else ""
            blocks.append(Chart(f"{unit} per hour{recent}", self._draw_hours, 2.6))
        blocks.append(Chart(f"How {self.history.rate} are distributed", self._draw_spread))
        return blocks

    def _draw_days(self, figure: Figure) -> None:
        axes = figure.subplots()
        axes.plot(plots.dates(self.days), self.daily, color=plots.FAINT, linewidth=0.7)
        for name, rows in (
            ("weekdays", ~is_weekend(self.days)),
            ("weekends", is_weekend(self.days)),
        ):
            axes.plot(plots.dates(self.days[rows]), self.daily[rows], ".", markersize=4, label=name)
        axes.set(ylabel=f"{self.history.unit} per day", ylim=0)
        plots.legend(figure)

    def _draw_hours(self, figure: Figure) -> None:
        axes, rows = figure.subplots(), slice(-PLOTTED_HOURS, None)
        axes.plot(plots.dates(self.history.starts[rows]), self.history.counts[rows], linewidth=1)
        axes.set(ylabel=self.history.rate, ylim=0)

    def _draw_spread(self, figure: Figure) -> None:
        shares, boxes = plots.panels(figure, 1, 2)
        for name, values in self.groups[f"per_{self.history.step}"].items():
            if name != "overall":
                shares.ecdf(values, compress=True, label=name, color=f"C{int(name == 'weekends')}")
        ylabel = f"share of {self.history.step}s with at most that many"
        shares.set(xlabel=self.history.rate, ylabel=ylabel, ylim=(0, 1.02))
        shares.legend(loc="lower right")
        counts, day = self.history.counts, weekday(self.history.starts)
        by_day = [counts[(day == number) & ~np.isnan(counts)] for number in range(7)]
        outliers = {"marker": ".", "markersize": 2, "markeredgecolor": plots.FAINT}
        boxes.boxplot(by_day, tick_labels=DAYS, flierprops=outliers, medianprops={"color": "C0"})
        boxes.set(xlabel="day of the week", ylabel=self.history.rate)

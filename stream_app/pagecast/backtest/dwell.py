"""How long visitors stay on the busiest pages, beside the chain's fit and Huang's."""

from collections import deque
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from pagecast.backtest.section import Minute
from pagecast.engine.outputs.visits import VisitForecaster
from pagecast.report import plots
from pagecast.report.blocks import Chart
from pagecast_models.baselines.huang import SESSION_GAP_S, leave_rate
from pagecast_models.core.arrays import Floats
from pagecast_models.stats.trails import NO_PAGE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STAYS = 50_000  # the latest
PAGES = 6
SECONDS = np.unique(np.geomspace(1, SESSION_GAP_S, 80).round())


class DwellCurves:
    def __init__(self) -> None:
        self.pages: deque[int] = deque(maxlen=STAYS)
        self.stays_s: deque[float] = deque(maxlen=STAYS)
        self.visits = VisitForecaster()

    def add(self, minute: Minute) -> None:
        self.visits = minute.engine.visits
        if minute.window:
            trails = minute.window.trails
            clicked = trails.pages[:, 1] != NO_PAGE
            self.pages += trails.pages[clicked, 1].tolist()
            self.stays_s += trails.waits_s[clicked, 0].tolist()

    def charts(self) -> list[Chart]:
        pages, stays_s = np.array(self.pages, np.uint64), np.array(self.stays_s)
        known, stays = np.unique(pages, return_counts=True)
        busiest = known[np.argsort(-stays, kind="stable")[:PAGES]]
        curves = [
            (name, stays_s[pages == page], fitted)
            for page, name in zip(busiest, self.visits.names(busiest), strict=True)
            if name and (fitted := self.visits.dwell(name, SECONDS)) is not None
        ]
        caption = "Dwell: the share of visitors who have clicked on, by seconds on the page"
        return [Chart(caption, partial(_draw, curves), 5)] if curves else []


def _draw(curves: list[tuple[str, Floats, Floats]], figure: "Figure") -> None:
    all_axes = plots.panels(figure, 2, PAGES // 2, sharex=True, sharey=True)
    for axes, (name, stays_s, fitted) in zip(all_axes, curves, strict=False):
        seen = np.sort(stays_s).searchsorted(SECONDS, "right") / len(stays_s)
        axes.plot(SECONDS, seen, ".", color=plots.INK, markersize=3, label="actual")
        axes.plot(SECONDS, fitted, label="pagecast")
        axes.plot(SECONDS, -np.expm1(-leave_rate(stays_s) * SECONDS), label="Huang's exponential")
        axes.set_title(name if len(name) <= 38 else "…" + name[-37:])
        plots.logarithmic(axes, "x")
    for axes in all_axes[len(curves) :]:
        axes.set_visible(False)
    plots.legend(figure)

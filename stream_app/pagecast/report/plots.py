"""Drawings that several reports share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pagecast_models.core.arrays import Floats, Ints

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

INK = "#39434e"  # what happened, as against what was modelled
FAINT = "#9aa3ad"
PAGE_IN, PHONE_IN = 8.5, 3.9  # each chart is drawn at both widths
LABEL_IN = 1.0  # the width of a date with its margins
TITLE_LENGTH = 30
LEGEND_ENTRY_IN = 1.9
LEGEND_ROW_IN = 0.2
STACKED_PANEL_IN = 2.6  # its least height


def dates(seconds: Floats | Ints) -> Any:
    return seconds.astype("datetime64[s]")


def room_for_labels(axes: "Axes") -> int:
    """How many dates fit side by side."""
    return int(axes.figure.figure.get_figwidth() / LABEL_IN)


def shortened(page: str) -> str:
    """A page's name as a title. Its end tells it from others best."""
    return page if len(page) <= TITLE_LENGTH else "…" + page[1 - TITLE_LENGTH :]


def panels(figure: "Figure", rows: int = 1, columns: int = 1, **shared: Any) -> list["Axes"]:
    """On a phone, panels stand below each other instead of side by side."""
    if figure.get_figwidth() < PAGE_IN and columns > 1:
        figure.set_figheight(max(figure.get_figheight() / rows, STACKED_PANEL_IN) * rows * columns)
        rows, columns, shared = rows * columns, 1, shared | {"width_ratios": None}
    return list(figure.subplots(rows, columns, squeeze=False, **shared).flat)


def legend(figure: "Figure") -> None:
    """Below the figure, naming each label once."""
    named: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        named |= dict(zip(labels, handles, strict=True))
    columns = int(figure.get_figwidth() / LEGEND_ENTRY_IN)
    figure.set_figheight(figure.get_figheight() + LEGEND_ROW_IN * (len(named) // columns))
    figure.legend(handles=named.values(), loc="outside lower center", ncols=columns)


def against_actual(
    axes: "Axes", x: Any, actual: Floats, mean: Floats, bounds: Sequence[Floats] = ()
) -> None:
    """A forecast, its interval if it has one, and what happened. NaN leaves a gap."""
    if bounds:
        low, high = bounds
        axes.fill_between(x, low, high, color="C0", alpha=0.18, linewidth=0, label="90% interval")
    axes.plot(x, mean, color="C0", label="forecast")
    axes.plot(x, actual, ".", color=INK, markersize=3, label="actual")
    axes.set_ylim(bottom=0)


def reliability(
    axes: "Axes",
    title: str,
    unit: str,
    forecast: Sequence[float],
    actual: Sequence[float],
    label: str = "",
) -> None:
    """Calibrated forecasts lie on the diagonal."""
    ends = np.array([*forecast, *actual] or [0, 1])
    axes.plot(*[[ends.min(), ends.max()]] * 2, "--", color=FAINT, linewidth=1)
    axes.plot(forecast, actual, "o-", markersize=4, label=label)
    axes.set(title=title, xlabel=f"forecast {unit}", ylabel=f"actual {unit}")


def logarithmic(axes: "Axes", which: str = "xy") -> None:
    """Log scales, with ticks as plain numbers."""
    for name in which:
        axes.set(**{f"{name}scale": "log"})
        getattr(axes, f"{name}axis").set_major_formatter("{x:g}")
    axes.minorticks_off()

"""What a report is made of. All text is plain: each renderer escapes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Cell: TypeAlias = str | int | float | None


@dataclass(frozen=True)
class Text:
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Grid:
    """A table. Numbers are rounded for reading; None is shown as a dash."""

    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Chart:
    """Only in HTML, so `draw` is called, and matplotlib imported, only then."""

    caption: str
    draw: Callable[["Figure"], object]
    height_in: float = 3.0


Block: TypeAlias = Text | Grid | Chart


@dataclass(frozen=True)
class Chapter:
    title: str
    blocks: Sequence[Block]


def show(cell: Cell) -> str:
    """A cell as text: three significant digits, or all those before the point."""
    if cell is None:
        return "-"
    if isinstance(cell, str):
        return cell
    if isinstance(cell, int) or cell == 0 or abs(cell) >= 1000:
        return f"{cell:,.0f}"
    size = abs(cell)
    return f"{cell:.{1 if size >= 10 else 2 if size >= 1 else 3 if size >= 0.01 else 4}f}"


def percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"


def span(seconds: float) -> str:
    """A length of time, in the largest unit that it fills twice or exactly."""
    for unit, unit_s in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * unit_s or (seconds == unit_s and unit != "d"):
            return f"{round(seconds / unit_s, 1):g} {unit}"
    return f"{seconds:g} s"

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

    @property
    def texts(self) -> list[list[str]]:
        """The fractions of a column have the same decimals, so that they can be compared."""
        columns = zip(*self.rows, strict=True)
        decimals = [max(map(_decimals, column)) for column in columns]
        return [list(map(_show, row, decimals)) for row in self.rows]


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


def _decimals(cell: Cell) -> int:
    """For about three significant digits."""
    if not isinstance(cell, float) or cell == 0:
        return 0
    size = abs(cell)
    return 0 if size >= 1000 else 1 if size >= 10 else 2 if size >= 1 else 3 if size >= 0.01 else 4


def _show(cell: Cell, decimals: int) -> str:
    if cell is None or isinstance(cell, str):
        return "-" if cell is None else cell
    return f"{cell:,.{decimals * isinstance(cell, float)}f}"


def factor(ratio: float | None) -> str | None:
    return None if ratio is None else f"{ratio:.3f}"


def percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"


def span(seconds: float) -> str:
    """A length of time, in the largest unit that it fills twice or exactly."""
    for unit, unit_s in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * unit_s or (seconds == unit_s and unit != "d"):
            return f"{round(seconds / unit_s, 1):g} {unit}"
    return f"{seconds:g} s"

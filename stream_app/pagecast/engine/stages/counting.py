"""Sum a stream's rows into its named counts, window by window."""

import numpy as np

from pagecast.engine.messages import COUNTED, FROM, Counts, Rows
from pagecast_models.core.arrays import Ints
from pagecast_models.core.sorting import distinct, run_starts
from pagecast_models.core.units import WINDOW_S

_KINDS = 1 + max(max(kinds) for kinds in COUNTED.values())
_IS_COUNTED = {name: np.isin(range(_KINDS), kinds) for name, kinds in COUNTED.items()}


def counted(rows: Rows, sources: dict[int, str]) -> tuple[Counts, dict[int, Counts]]:
    """The counts of the rows that are on time, and of the late ones by the window they are due in.

    If `sources` has the sources' names, each of them gets a count too.
    """
    is_late = rows.is_late
    if not is_late.any():
        return _counts(rows, sources), {}
    late = rows[is_late]
    by_due = {due: _counts(late[late.due == due], sources) for due in distinct(late.due)}
    return _counts(rows[~is_late], sources), by_due


def _counts(rows: Rows, sources: dict[int, str]) -> Counts:
    window = rows.time.astype(np.int64) // WINDOW_S
    chosen = {name: is_counted[rows.kind] for name, is_counted in _IS_COUNTED.items()}
    for number in distinct(rows.source) if sources else ():
        chosen[FROM + sources[number]] = rows.source == number
    found = ((name, some) for name, some in chosen.items() if some.any())
    return Counts({name: _by_window(window[some], rows.amount[some]) for name, some in found})


def _by_window(window: Ints, amount: Ints) -> dict[int, int]:
    order = window.argsort(kind="stable")  # quick, since they are nearly in order
    firsts = run_starts(window := window[order])
    totals = np.add.reduceat(amount[order], firsts)
    return dict(zip((window[firsts] * WINDOW_S).tolist(), totals.tolist(), strict=True))

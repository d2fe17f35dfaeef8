"""Sum a stream's rows into its named counts, window by window."""

import numpy as np

from pagecast.engine.messages import COUNTED, FROM, Counts, Rows
from pagecast_models.core.arrays import Ints
from pagecast_models.core.sorting import distinct, run_starts
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.origins import OriginRows, Origins

_KINDS = 1 + max(max(kinds) for kinds in COUNTED.values())
_IS_COUNTED = {name: np.isin(range(_KINDS), kinds) for name, kinds in COUNTED.items()}


def counted(rows: Rows, names: dict[int, str], by_source: bool) -> tuple[Counts, dict[int, Counts]]:
    """The counts of the rows that are on time, and of the late ones by the window they are due in.

    With `by_source`, each source gets a count too.
    """
    is_late = rows.is_late
    if not is_late.any():
        return _counts(rows, names, by_source), {}
    late = rows[is_late]
    by_due = {due: _counts(late[late.due == due], names, by_source) for due in distinct(late.due)}
    return _counts(rows[~is_late], names, by_source), by_due


def _counts(rows: Rows, names: dict[int, str], by_source: bool) -> Counts:
    window = rows.time.astype(np.int64) // WINDOW_S
    chosen = {name: is_counted[rows.kind] for name, is_counted in _IS_COUNTED.items()}
    for number in distinct(rows.source) if by_source else ():
        chosen[FROM + names[number]] = rows.source == number
    found = ((name, some) for name, some in chosen.items() if some.any())
    counts = Counts({name: _by_window(window[some], rows.amount[some]) for name, some in found})
    if len(at := np.flatnonzero(rows.origin)):
        origins = OriginRows(window[at] * WINDOW_S, rows.page[at], rows.origin[at], rows.amount[at])
        counts.origins = Origins.of(origins.summed(), names)
    return counts


def _by_window(window: Ints, amount: Ints) -> dict[int, int]:
    order = window.argsort(kind="stable")  # quick, since they are nearly in order
    firsts = run_starts(window := window[order])
    totals = np.add.reduceat(amount[order], firsts)
    return dict(zip((window[firsts] * WINDOW_S).tolist(), totals.tolist(), strict=True))

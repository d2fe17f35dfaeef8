"""Sort rows by several columns, and find those that are alike."""

import numpy as np

from pagecast_models.core.arrays import Bools, Ids, Ints
from pagecast_models.core.table import Column

_FEW_ROWS = 500  # below this, the calls cost more than the sorting
_FEW_RUNS = 8  # that are in order already, which a stable sort only has to merge


def order_by(*columns: Column, ties: Column | None = None) -> Ints:
    """Sorts by the first column, then the second, and so on. Equal rows come in any order.

    The columns are folded into one key, which NumPy sorts several times faster than `lexsort`.
    `ties` is a last column that is seldom needed, and costs nothing until it is.
    """
    rows = len(columns[0])
    if rows < _FEW_ROWS:
        order: Ints = np.lexsort(columns[::-1] if ties is None else (ties, *columns[::-1]))
        return order
    key, keys = np.zeros(rows, np.int64), 1
    for column in columns:
        digits, base = _digits(column)
        if keys * base >= 2**63:
            key, keys = _digits(key)
        key, keys = key * base + digits, keys * base
    order = _argsort(key.view(np.uint64), keys)
    if ties is not None:
        key = key[order]
        tied = np.append(key[1:] == key[:-1], False)
        tied[1:] |= tied[:-1]
        order[tied] = order[tied][np.lexsort((ties[order[tied]], key[tied]))]
    return order


def ranked(column: Column) -> tuple[Column, Ints]:
    """The distinct values in order, and the place of each row's value among them."""
    order = _order(column)
    ordered, ranks = column[order], np.zeros(len(column), np.int64)
    changed = ordered[1:] != ordered[:-1]
    ranks[order[1:]] = changed.cumsum()
    return np.concatenate([ordered[:1], ordered[1:][changed]]), ranks


def run_starts(*columns: Column) -> Ints:
    """The rows that differ from the row before, in any column."""
    changed = np.zeros(len(columns[0]), bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed.nonzero()[0]


def distinct(column: Column) -> list[int]:
    ordered = np.sort(column)
    values: list[int] = ordered[run_starts(ordered)].tolist()
    return values


def _argsort(keys: Ids, bound: int) -> Ints:
    """Sorting values is quicker than sorting indices, so the index replaces the lowest bits."""
    if np.count_nonzero(keys[1:] < keys[:-1]) < _FEW_RUNS:
        return keys.argsort(kind="stable")
    low_bits = np.uint64(2 ** len(keys).bit_length() - 1)
    tagged = keys << np.uint64(64 - bound.bit_length()) & ~low_bits
    tagged |= np.arange(len(keys), dtype=np.uint64)
    tagged.sort()
    order = (tagged & low_bits).view(np.int64)
    ordered = keys[order]
    return order if (ordered[1:] >= ordered[:-1]).all() else keys.argsort()


def locate(keys: Column, wanted: Column) -> tuple[Ints, Bools]:
    """Where each of `wanted` belongs among sorted `keys`, and whether it is there."""
    at = keys.searchsorted(wanted)
    return at, keys.take(at, mode="clip") == wanted if len(keys) else at > 0


def _order(column: Column) -> Ints:
    if column.dtype.kind == "f" or len(column) < _FEW_ROWS:
        return column.argsort()
    return _argsort(*_above_lowest(column))


def _digits(column: Column) -> tuple[Ints, int]:
    """Numbers in the column's order, and a bound on them that is at most its length."""
    if column.dtype.kind != "f" and int(column.max()) - int(column.min()) < len(column):
        above, span = _above_lowest(column)
        return above.view(np.int64), span + 1
    values, ranks = ranked(column)
    return ranks, len(values)


def _above_lowest(column: Column) -> tuple[Ids, int]:
    low, high = int(column.min()), int(column.max())
    return column.astype(np.uint64) - np.uint64(low % 2**64), high - low

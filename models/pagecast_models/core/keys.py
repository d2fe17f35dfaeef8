"""Sparse tables, as sorted arrays of keys. A key may pack two numbers."""

from typing import TypeVar

import numpy as np

from pagecast_models.core.arrays import Floats, Ids, Ints
from pagecast_models.core.sorting import locate

LOW_BITS = 36  # of a packed key; the high number has the other 27

Array = TypeVar("Array", Floats, Ints)


def pack(high: Ints, low: Ints) -> Ints:
    return high << LOW_BITS | low


def unpack(keys: Ints) -> tuple[Ints, Ints]:
    return keys >> LOW_BITS, keys & (1 << LOW_BITS) - 1


def unite(keys: Ints, wanted: Ints) -> tuple[Ints, Ints | None, Ints]:
    """Add those of `wanted` that are missing.

    Returns the new keys; if they differ, the old row of each, or -1; and the rows of `wanted`.
    """
    order, places = wanted.argsort(), np.empty_like(wanted)
    wanted = wanted[order]  # searching is several times faster in order
    at, found = locate(keys, wanted)
    missing, adds = ~found, ~found
    adds[1:] &= wanted[1:] != wanted[:-1]
    places[order] = at + adds.cumsum() - missing
    if not len(added := wanted[adds]):
        return keys, None, places
    both = np.concatenate([keys, added])
    rows = both.argsort(kind="stable")  # a merge of two runs: linear
    united = both[rows]
    rows[rows >= len(keys)] = -1
    return united, rows, places


def widen(values: Array, rows: Ints | None, axis: int = 0) -> Array:
    """Move values to where `unite` has put their keys. Those of the added keys are 0."""
    if rows is None:
        return values
    if not values.size:
        values = values.sum(axis, keepdims=True)  # one row of zeros to take
    values = values.take(rows, axis)
    values.swapaxes(0, axis)[(rows < 0).nonzero()] = 0
    return values


def values_at(wanted: Ids, ids: Ids, values: Ints) -> Floats:
    """Look up `wanted` among sorted `ids`. What is missing is 0."""
    if not len(ids):
        return np.zeros(len(wanted))
    at, found = locate(ids, wanted)
    return np.where(found, values.take(at, mode="clip"), 0.0)


def largest(values: Floats, top: int) -> Ints:
    """The positions of the largest values, largest first. Ties go to the earlier position."""
    if not 0 < 2 * top < len(values):
        return (-values).argsort(kind="stable")[:top]
    at: Ints = (values >= np.partition(values, -top)[-top]).nonzero()[0]
    return at[(-values[at]).argsort(kind="stable")[:top]]

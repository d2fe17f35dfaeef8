"""Sparse tables, as sorted arrays of keys. A key may pack two numbers."""

import numpy as np

from pagecast_models.arrays import Floats, Ids, Ints

LOW_BITS = 36


def pack(high: Ints, low: Ints) -> Ints:
    return high << LOW_BITS | low


def unpack(keys: Ints) -> tuple[Ints, Ints]:
    return keys >> LOW_BITS, keys & (1 << LOW_BITS) - 1


def unite(keys: Ints, wanted: Ints) -> tuple[Ints, Ints | None]:
    """Add those of the sorted, distinct `wanted` that are missing.

    Returns the new keys and, if they differ, the old row of each, or -1 for an added one.
    """
    if len(keys):
        wanted = wanted[keys.take(keys.searchsorted(wanted), mode="clip") != wanted]
    if not len(wanted):
        return keys, None
    both = np.concatenate([keys, wanted])
    rows = both.argsort(kind="stable")  # a merge of two runs: linear
    united = both[rows]
    rows[rows >= len(keys)] = -1
    return united, rows


def values_at(wanted: Ids, ids: Ids, values: Ints) -> Floats:
    """Look up `wanted` among sorted `ids`. What is missing is 0."""
    if not len(ids):
        return np.zeros(len(wanted))
    at = ids.searchsorted(wanted)
    return np.where(ids.take(at, mode="clip") == wanted, values.take(at, mode="clip"), 0.0)


def largest(values: Floats, top: int) -> Ints:
    """The positions of the largest values, largest first. Ties go to the earlier position."""
    at = np.arange(len(values))
    if 0 < top < len(values):
        at = (values >= np.partition(values, -top)[-top]).nonzero()[0]
    return at[np.argsort(-values[at], kind="stable")[:top]]

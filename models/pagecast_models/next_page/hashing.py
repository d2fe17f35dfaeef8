"""Keys for combinations of ids, the same in every process."""

import numpy as np
from numpy.typing import ArrayLike

from pagecast_models.core.arrays import Floats, Ids

_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


def mix(first: ArrayLike, *others: ArrayLike) -> Ids:
    """One well-spread key for each combination. The parts broadcast; `first` is an array."""
    key = np.asarray(first).astype(np.uint64)
    for part in (*others, 1):
        key *= _ODD
        key ^= key >> _HALF
        key = key + np.asarray(part).astype(np.uint64, copy=False)
    key *= _ODD
    return key


def uniform(keys: Ids) -> Floats:
    """Keys as numbers in (0, 1]."""
    return (keys + 1.0) / 2.0**64

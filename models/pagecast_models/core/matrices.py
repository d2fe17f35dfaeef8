"""Matrices that are given by their entries, and held in the form that multiplies quickest."""

from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from pagecast_models.core.arrays import Floats, Ints

Matrix: TypeAlias = Any  # dense or sparse: it has `@` and `T`

DENSE_CELLS = 15_000  # up to here, a dense product costs less than the call of a sparse one


def matrix(values: Floats, rows: Ints, columns: Ints, shape: tuple[int, int]) -> Matrix:
    """`rows` ascends. Entries in one cell add up."""
    height, width = shape
    if height * width <= DENSE_CELLS:
        return sums(rows * width + columns, values, height * width).reshape(shape)
    return csr_array((values, columns, rows.searchsorted(np.arange(height + 1))), shape)


def sums(groups: Ints, values: Floats, count: int) -> Floats:
    """Sum [item] or [row, item] values within each of `count` groups of items."""
    if values.ndim == 1:
        return np.bincount(groups, values, count).astype(float, copy=False)  # it is whole if empty
    cells = len(values) * count
    in_rows = groups + np.arange(0, cells, count)[:, None]
    return sums(in_rows.ravel(), values.ravel(), cells).reshape(-1, count)

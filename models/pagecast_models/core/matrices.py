"""Matrices that are given by their entries, and held in the form that multiplies quickest."""

from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import coo_array, csr_array

from pagecast_models.core.arrays import Floats, Ints

Matrix: TypeAlias = Any  # dense or sparse: it has `@` and `T`

DENSE_CELLS = 15_000  # up to here, a dense product costs less than the call of a sparse one
DENSE_SHARE = 0.3  # of the cells: with so many entries, it costs less at any size
# Among very many short rows, finding where each ends costs more than its entries do.
MANY_ROWS, SHORT_ROW = 10_000, 8


def matrix(values: Floats, rows: Ints, columns: Ints, shape: tuple[int, int]) -> Matrix:
    """`rows` ascends. Entries in one cell add up."""
    height, width = shape
    if height * width <= max(DENSE_CELLS, len(values) / DENSE_SHARE):
        return sums(rows * width + columns, values, height * width).reshape(shape)
    if height > MANY_ROWS and len(values) < SHORT_ROW * height:
        return coo_array((values, (rows, columns)), shape)
    return csr_array((values, columns, rows.searchsorted(np.arange(height + 1))), shape)


def sums(places: Ints, values: Floats, count: int) -> Floats:
    """The sum of the values in each of `count` places."""
    return np.bincount(places, values, count).astype(float, copy=False)  # it is whole if empty

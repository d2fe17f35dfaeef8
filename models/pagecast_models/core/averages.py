"""Averages that pass over NaN, without the warnings and the cost of NumPy's own."""

import numpy as np

from pagecast_models.core.arrays import Floats

REWEIGHTINGS = 4


def known(values: Floats, otherwise: Floats | float = 0) -> Floats:
    return np.where(np.isnan(values), otherwise, values)


def mean(values: Floats, weights: Floats | float = 1, axis: int = -1) -> Floats:
    """The weighted mean of what is known along an axis; NaN if nothing is.

    >>> mean(np.array([[1, np.nan, 4], [np.nan] * 3]), weights=np.array([2, 1, 1]))
    array([ 2., nan])
    """
    return _weighted(*_without_gaps(values, weights), axis).squeeze(axis)[()]


def median(values: Floats, axis: int = -1) -> Floats:
    """The median of what is known along an axis; NaN if nothing is.

    >>> median(np.array([[9, np.nan, 1, 2], [4, 3, 2, 1]]))
    array([2. , 2.5])
    """
    ordered = (values if axis == -1 else np.moveaxis(values, axis, -1)).copy()
    ordered.sort()  # NaN comes last
    size = ordered.shape[-1]
    if not np.count_nonzero(np.isnan(ordered[..., -1])):
        return (ordered[..., (size - 1) // 2] + ordered[..., size // 2]) / 2
    count = np.einsum("...i->...", (~np.isnan(ordered)).astype(int))
    first = np.arange(0, ordered.size, size).reshape(count.shape)
    result: Floats = (
        ordered.take(first + np.maximum(count - 1, 0) // 2) + ordered.take(first + count // 2)
    ) / 2
    return result


def robust_mean(values: Floats, weights: Floats, noise: float, axis: int = -1) -> Floats:
    """Huber's estimate, by a few rounds of reweighting: an error beyond `noise` weighs less.

    >>> float(robust_mean(np.array([1.0, 1, 1, 1, 21]), np.ones(5), noise=0.1).round(1))
    1.0
    """
    values, weights = _without_gaps(values, weights)
    middle = _weighted(values, weights, axis)
    for _ in range(REWEIGHTINGS):
        middle = _weighted(values, weights / np.fmax(np.abs(values - middle), noise), axis)
    return middle.squeeze(axis)[()]


def _without_gaps(values: Floats, weights: Floats | float) -> tuple[Floats, Floats]:
    missing = np.isnan(values)
    return np.where(missing, 0, values), np.where(missing, 0, weights)


def _weighted(values: Floats, weights: Floats, axis: int) -> Floats:
    total = np.add.reduce(weights, axis, keepdims=True)
    sums: Floats = np.add.reduce(values * weights, axis, keepdims=True)
    return sums / np.where(total > 0, total, np.nan)

"""Distributions of the wait for a click, as weights on bins of growing width."""

import numpy as np

from pagecast_models.core.arrays import Floats, Ints

# Logs often give whole seconds, so the short bins have their edges between them.
_SHORT_S = 0, 0.5, 1.5, 2.5, 4.5, 7.5, 11.5, 17.5, 26.5, 40.5, 60.5
EDGES_S = np.array([*_SHORT_S, 90, 135, 200, 300, 450, 700, 1000, 1400, 1800, 7200, 86_400])
BINS = len(EDGES_S) - 1
QUANTILES = np.array([0.05, 0.5, 0.95])
USUAL_WAIT_S, USUAL_LOG_SD = 40, 1.5  # the median and spread of waits, before any is seen

_EDGES = np.log1p(EDGES_S)  # within a bin, log(1 + wait) is uniform


def bin_of(wait_s: Floats) -> Ints:
    return EDGES_S[1:-1].searchsorted(wait_s)


def usual() -> Floats:
    """What is assumed before any click: a log-normal distribution."""
    middle = (_EDGES[1:] + _EDGES[:-1]) / 2
    score = (middle - np.log1p(USUAL_WAIT_S)) / USUAL_LOG_SD
    weights: Floats = np.exp(-(score**2) / 2) * np.diff(_EDGES)
    weights /= weights.sum()
    return weights


def _edges(timeout_s: float) -> Floats:
    edges: Floats = np.minimum(_EDGES, np.log1p(timeout_s))
    return edges


def remaining(waited_s: float | Floats, timeout_s: float) -> Floats:
    """The share of each bin that lies between `waited_s` and the timeout."""
    edges = _edges(timeout_s)
    left = np.maximum(edges[1:] - np.log1p(waited_s), 0)
    widths = edges[1:] - edges[:-1]
    share: Floats = np.minimum(left, widths) / np.maximum(widths, 1e-9)
    return share


def quantiles(weights: Floats, waited_s: Floats, timeout_s: float) -> Floats:
    """[row, QUANTILES] of the further wait. `weights` are of waits beyond `waited_s` [row, 1]."""
    edges = np.maximum(_edges(timeout_s), np.log1p(waited_s))
    below = weights.cumsum(axis=1)
    wanted = below[:, -1:] * QUANTILES
    at, row = (below[:, None] < wanted[..., None]).sum(axis=2), np.arange(len(weights))[:, None]
    short = (below[row, at] - wanted) / np.maximum(weights[row, at], 1e-300)
    low, high = edges[row, at], edges[row, at + 1]
    further: Floats = np.expm1(high - short * (high - low)) - waited_s
    return np.maximum(further, 0)

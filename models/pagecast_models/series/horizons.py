"""Direct multi-step forecasting: a few horizons are learned, and the rest interpolated."""

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.series.forecast import STEPS


def interpolation(anchors: Ints, steps: int = STEPS) -> Floats:
    """[step, anchor]: the weights that draw straight lines between values at `anchors`."""
    return np.array([np.interp(range(steps), anchors, row) for row in np.eye(len(anchors))]).T


ANCHORS = np.array([0, 1, 2, 5, 11, STEPS - 1])  # steps ahead
TO_ALL_STEPS = interpolation(ANCHORS)
OVERLAP = 1 + ANCHORS / 3  # far forecasts from neighbouring origins share errors, so teach less

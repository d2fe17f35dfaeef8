"""Direct multi-step forecasting: a few horizons are learned, and the rest interpolated."""

import numpy as np

from pagecast_models.series.forecast import STEPS

ANCHORS = np.array([0, 1, 2, 5, 11, STEPS - 1])  # steps ahead
TO_ALL_STEPS = np.array([np.interp(range(STEPS), ANCHORS, row) for row in np.eye(len(ANCHORS))]).T
OVERLAP = 1 + ANCHORS / 3  # far forecasts from neighbouring origins share errors, so teach less

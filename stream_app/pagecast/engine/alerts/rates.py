"""Assess a count that is known by the minute."""

import numpy as np

from pagecast.engine.alerts.assessment import Assessment, spike_verdict
from pagecast_models.core.arrays import Floats
from pagecast_models.core.units import WINDOW_S
from pagecast_models.surge.shapes import AHEAD, project


def assess_rate(
    time: int, counts: Floats, dispersion: float, usual: float, threshold: float, recover: float
) -> Assessment:
    """`usual` and `threshold` are counts a minute."""
    # Coming back from a dip is no growth.
    ahead = project(np.maximum(counts, min(usual, threshold / 2)), dispersion)
    crossing = int(np.minimum(ahead.course, threshold).argmax())
    current = min(ahead.now, float(counts[-2] + counts[-1]) / 2)
    probability = ahead.chance_above(threshold)
    return Assessment(
        time=time,
        verdict=spike_verdict(threshold, current, ahead.rate, probability, recover),
        window_s=AHEAD * WINDOW_S,
        usual=AHEAD * usual,
        threshold=AHEAD * threshold,
        seen=float(counts[-AHEAD:].sum()),
        current=AHEAD * current,
        forecast=round(AHEAD * ahead.rate, 1),
        probability=probability,
        in_s=(crossing + 1) * WINDOW_S,
    )

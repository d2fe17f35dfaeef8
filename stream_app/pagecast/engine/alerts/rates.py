"""The outlook of a count that is known by the minute."""

import numpy as np

from pagecast.engine.alerts.ledger import Outlook
from pagecast.records.alerts import Subject
from pagecast_models.core.arrays import Floats
from pagecast_models.core.units import WINDOW_S
from pagecast_models.surge.shapes import AHEAD, project


def outlook(
    subject: Subject,
    page: str | None,
    counts: Floats,
    dispersion: float,
    usual: float,
    threshold: float,
) -> Outlook:
    """`usual` and `threshold` are counts a minute."""
    # Coming back from a dip is no growth.
    ahead = project(np.maximum(counts, min(usual, threshold / 2)), dispersion)
    crossing = int(np.minimum(ahead.course, threshold).argmax())
    return Outlook(
        subject,
        page,
        window_s=AHEAD * WINDOW_S,
        usual=AHEAD * usual,
        threshold=AHEAD * threshold,
        current=AHEAD * min(ahead.now, float(counts[-2] + counts[-1]) / 2),
        forecast=AHEAD * ahead.rate,
        probability=ahead.chance_above(threshold),
        in_s=(crossing + 1) * WINDOW_S,
    )

"""Which pages are busiest, and which are forecast furthest above their last hour."""

import msgspec
import numpy as np

from pagecast.engine.stages.requests import RequestForecaster
from pagecast.records.visits import Count
from pagecast.web.timeline import views_by_minute
from pagecast_models.core.keys import largest
from pagecast_models.core.units import WINDOW_S

USUAL_OVER_S = 3600
CANDIDATES = 300
ROWS = 8
RISING_ABOVE = 2  # standard deviations of a Poisson count


class Trend(msgspec.Struct, frozen=True):
    """`usual` is the page's average over its last hour, for the same horizon as `forecast`."""

    page: str
    forecast: Count
    usual: float
    minutes: list[float | None]


def trends(
    stream: RequestForecaster, horizon_s: int, live: bool
) -> tuple[list[Trend], list[Trend]]:
    """The rising pages, and the busiest. If not `live`, the busiest of its last hour."""
    forecast = stream.visits.forecast([horizon_s])
    if live:
        chosen = largest(forecast.mean[0], CANDIDATES)
    else:
        seen = [page for window in stream.history.views.values() for page in window.pages.tolist()]
        chosen = np.flatnonzero(np.isin(forecast.ids, np.array(seen, np.uint64)))
    mean = forecast.mean[0, chosen]
    least, most = views_by_minute(stream, forecast.ids[chosen], USUAL_OVER_S)
    # A page that was not among a minute's busiest is taken at its most: no rise is invented.
    minutes = np.maximum(np.isfinite(most).sum(axis=1), 1)
    usual = np.nansum(most, axis=1) / minutes * horizon_s / WINDOW_S
    rise = (mean - usual) / np.sqrt(usual + 1)
    low, high = stream.visits.interval(forecast.ids[chosen], horizon_s)

    def rows(order: np.ndarray) -> list[Trend]:
        return [
            Trend(
                forecast.names[chosen[row]],
                Count(float(mean[row]), int(low[row]), int(high[row])),
                float(usual[row]),
                least[row].tolist(),  # NaN is written as null
            )
            for row in order[:ROWS]
        ]

    if not live:
        return [], rows(np.argsort(-np.nansum(least, axis=1), kind="stable"))
    by_rise = np.argsort(-rise, kind="stable")
    return rows(by_rise[rise[by_rise] > RISING_ABOVE]), rows(np.arange(len(chosen)))

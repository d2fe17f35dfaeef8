"""The week ahead against capacity, laid out for a chart."""

import msgspec
import numpy as np

from pagecast.engine.outputs.history import Band
from pagecast.web.site import Site


class Planned(msgspec.Struct, frozen=True):
    kind: str
    start: int
    end: int


class Week(msgspec.Struct, frozen=True):
    """Requests in the busiest minute of the hour from each `time`, as capacity alerts read them."""

    ready: bool
    time: list[int]
    forecast: list[Band]
    capacity: float | None
    planned: list[Planned]


def week_ahead(site: Site) -> Week | None:
    settings, stream = site.host.settings, site.requests
    if stream is None or site.stale(stream) or (week := stream.traffic.week(settings)) is None:
        return None
    time = [week.time + hour * week.step_s for hour in range(len(week.mean))]
    bands = (week.busiest_share * np.array([week.mean, week.low, week.high])).round(1)
    plan, end = site.plan, time[-1] + week.step_s
    return Week(
        bool(week.ready),
        time,
        list(zip(*bands.tolist(), strict=True)),
        settings.alerts.traffic.capacity,
        [
            Planned(one.kind, one.start, one.end)
            for one in sorted(plan.occasions + plan.maintenance, key=lambda one: one.start)
            if one.start < end and one.end > stream.time
        ],
    )

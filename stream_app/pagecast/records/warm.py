"""Which pages to fetch into a cache now."""

import msgspec

from pagecast.records.base import Record, State

HORIZON_S = 60


class WarmPage(msgspec.Struct, frozen=True, gc=False):
    page: str
    probability: float  # of a view within HORIZON_S


class Warm(Record, tag="warm", frozen=True):
    """`pages` are best first: by the misses that a fetch would avoid."""

    pages: list[WarmPage]
    state: State = "ready"
    views: int | None = None  # of the whole site, in the tick that ended at `time`
    # For following the cache: how long before `time` each page was first and last viewed in it.
    viewed_s_ago: dict[str, tuple[float, float]] = msgspec.field(default_factory=dict)

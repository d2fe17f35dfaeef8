"""Which pages to fetch into a cache now."""

from typing import Literal, TypeAlias

import msgspec

from pagecast.records.base import Record, State

HORIZON_S = 60
TURN_S = 120  # each page beyond `pages` is in `more` once in this time

Logged: TypeAlias = Literal["bypass", "hit", "stale", "expired", "miss"]


class WarmPage(msgspec.Struct, frozen=True, gc=False):
    page: str
    probability: float  # of a view within HORIZON_S


class Warm(Record, tag="warm", frozen=True):
    """`pages` are best first: by the misses that a fetch would avoid."""

    pages: list[WarmPage]
    state: State = "ready"
    more: dict[str, float] = msgspec.field(default_factory=dict)  # lesser pages' probabilities
    new: list[str] = msgspec.field(default_factory=list)  # just uploaded, so no cache has them

    # The rest is for following the cache. It describes the tick that ended at `time`.
    views: int | None = None  # of the whole site
    renders: int | None = None  # how many of them the origin rendered, if the log says
    # How long before `time` each page was first and last viewed.
    viewed_s_ago: dict[str, tuple[float, float]] = msgspec.field(default_factory=dict)
    view_counts: dict[str, int] = msgspec.field(default_factory=dict)  # of those with over two
    # The worst status that was logged for each page, and how long before `time`.
    cache_status: dict[str, tuple[Logged, float]] = msgspec.field(default_factory=dict)

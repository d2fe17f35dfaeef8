"""A tracker: watermarks, open sessions, and the events of windows that are still open."""

from msgspec import field

from pagecast.state.schema.base import Reading, Stored, Stream, Upload
from pagecast.state.schema.messages import Counts, Events
from pagecast_models.core.arrays import Floats, Ids, Ints, Singles


class Watermark(Stored):
    kind: str
    readings: dict[int, Reading]  # the last of each router
    rises: list[tuple[float, float]]  # when the best watermark rose, and to what
    latest: float
    heard_at: float
    wait_s: float
    live: bool  # some event was read soon after its time
    silenced_to: float  # how far silence alone has moved time
    delay_s: float  # of input that comes in batches
    last_delay_s: float
    delay_until: float


class OpenSessions(Stored):
    """In order of visitor."""

    visitor: Ids
    time: Floats  # of the latest view
    depth: Ints  # views so far
    entry: Ids  # the first page
    start: Ints  # the row of the latest view in `SessionViews`; earlier ones follow it


class SessionViews(Stored):
    pages: Ids
    waits_s: Singles  # since the view before


class Sessions(Stored):
    latest: OpenSessions = field(name="open")
    tape: SessionViews = field(name="views")
    started: int


class Prefetches(Stored):
    unopened: dict[tuple[int, int], tuple[float, str]]  # the time and name, by visitor and page


class TrackedStream(Stored):
    through: int  # all before it has been sent on
    counts: Counts
    late_counts: dict[int, Counts]  # by the window in which they are due
    late_views: int  # among `waiting`
    waiting: list[Events]
    names: dict[int, str]
    announced: list[Upload]
    prefetches: Prefetches
    sessions: Sessions
    views: int  # this and the rest are totals since the start
    events: int
    updates: int
    amended: int
    late: int = field(name="overdue")
    late_source: str = field(name="last_overdue_source")


class Tracker(Stored):
    part: int = field(name="number")
    sources: int = field(name="routers")
    caught_up_at: dict[int, float]
    watermarks: dict[Stream, Watermark]
    streams: dict[Stream, TrackedStream]
    told: dict[Stream, int] = field(name="silent_until")

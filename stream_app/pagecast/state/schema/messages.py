"""What is in flight: the messages on the inner topics and in the journals."""

from msgspec import field

from pagecast.state.schema.base import Reading, Stored, Stream, Upload
from pagecast_models.core.arrays import Floats, Ids, Ints, Singles
from pagecast_models.stats.tally import AnyInts


class Events(Stored):
    time: Floats
    kind: Ints  # an `events.Kind`
    amount: Ints
    visitor: Ids
    page: Ids
    referrer: Ids
    source: Ids  # a hash of its shipper's or file's name, or 0
    origin: Ids  # a hash of its referrer's host or its bot's name, or 0
    cache: AnyInts  # a `CacheStatus`
    tick: Ints  # the start of the 15 seconds in which it is due


class OriginRows(Stored):
    start: Ints  # of the window
    page: Ids  # 0 for a bot's requests, and for small counts that were added up
    origin: Ids
    count: Ints


class Origins(Stored):
    rows: OriginRows
    names: dict[int, str]  # a referrer's host, or "bot NAME"


class Counts(Stored):
    by_name: dict[str, dict[int, int]]  # by the window's start
    origins: Origins


class Share(Stored):
    """One tracker's part of a stream's events."""

    counts: Counts
    late: dict[int, Counts]  # by the window in which they are due
    views: Events | None
    names: dict[int, str]
    announced: list[Upload]


class Batch(Stored):
    """From a router to a tracker."""

    partition: int = field(name="router")
    loads: dict[Stream, Share] = field(name="shares")
    readings: dict[Stream, Reading]
    read_at: float | None
    caught_up: bool
    ended: bool
    backlog_s: float | None  # about how much is to follow, if nobody reads the records


class Pairs(Stored):
    start: Ints  # of the window
    page: Ids
    key: AnyInts
    count: AnyInts


class Views(Stored):
    start: Ints  # of the window
    pages: Ids
    views: Ints
    entries: Ints  # the views that began a session
    clicks: Pairs  # the key is the page reached
    waits: Pairs  # the key is 2 log2(1 + seconds on the page), rounded down, and at most 23
    presence: Pairs  # sessions come or gone; the key is their age, in whole tens of seconds


class Trails(Stored):
    """Views, each with those before it in its session."""

    visitor: Ids
    time: Floats
    depth: Ints
    entry: Ids
    pages: Ids  # [view, steps back]
    waits_s: Singles  # [view, steps back]
    copies: Ints  # the views that a sampled one stands for


class Visitors(Stored):
    """Distinct visitors of each page, as many as make it public."""

    start: Ints  # of the window
    page: Ids
    visitor: Ids


class Windows(Stored):
    """Each table is in order of window."""

    names: dict[int, str]
    tally: Views = field(name="views")
    trails: Trails
    visitors: Visitors


class Amendment(Stored):
    """What late events change in windows that have closed."""

    due: int
    counts: Counts
    added: Windows | None
    retracted: Windows | None


class TickViews(Stored):
    page: Ids
    views: Ints
    first: Floats  # the time of the page's first view in the tick
    last: Floats


class TickCache(Stored):
    page: Ids
    status: AnyInts  # the highest `CacheStatus` of the page's views in the tick
    time: Floats  # of the latest view that had it
    renders: Ints


class Tick(Stored):
    start: int
    tally: TickViews = field(name="views")
    cache: TickCache | None


class Tally(Stored):
    """From a tracker to a forecaster."""

    stream: Stream
    part: int = field(name="tracker")
    through: int
    live: bool
    counts: Counts
    windows: Windows | None
    ticks: list[Tick]
    announced: list[Upload]
    amendments: list[Amendment]
    trailing_s: float  # how far behind the wall clock `through` is expected to be
    silent_until: int
    charted_from: int  # in a backlog that nobody reads, no forecast is made before this
    read_from: int  # and before this, only those for the charts


class Chunk(Stored):
    """A record of an inner topic. Joined, a commit's chunks are a list of sealed messages."""

    stamp: tuple[int, int, int]  # the sender, its epoch and its commit
    previous: int  # the commit that last wrote to this receiver
    index: int
    count: int
    data: bytes

"""A router: the visitor key, the sites admitted, and each stream's clock."""

from msgspec import field

from pagecast.state.schema.base import Stored, Stream
from pagecast.state.schema.messages import Events
from pagecast_models.core.arrays import Floats, Ids


class Lines(Stored):
    read: int
    skipped: dict[str, int]  # by reason


class Sites(Stored):
    known: set[str]
    earned: int  # how many of them were admitted for their lasting traffic
    candidates: dict[str, tuple[int, int]]  # in how many tens of seconds it was heard, and the last


class Source(Stored):
    """A shipper or a file."""

    latest: float
    heard_at: float  # by the wall clock
    offset_s: float  # of its clock
    lead: tuple[float, float]  # a lead that may prove to be an offset, and since when
    lost: dict[str, tuple[int, float]]  # by reason: how many lines, and when the last


class ShipperPositions(Stored):
    reached: dict[int, tuple[int, float]]  # by a hash of the log: its position and latest time


class RecentIds(Stored):
    """Of events, to know one that is sent again."""

    ids: Ids
    seen_at: Floats


class Sources(Stored):
    known: dict[str, Source]
    positions: ShipperPositions
    ids: RecentIds


class Jumps(Stored):
    """The times that are believed without confirmation."""

    longest_gap_s: float
    earliest: float
    latest: float


class Disorder(Stored):
    wait_s: int
    minute: int
    views: int  # in that minute
    behind: dict[int, int]  # of those, by how many seconds they were behind
    recent: dict[int, int]  # the disorder of earlier minutes, in seconds


class Clock(Stored):
    jumps: Jumps
    disorder: Disorder
    clock: float
    watermark: float
    previous: float  # the last time that was believed
    busy_seconds: Floats  # the latest that had an event
    held: Events | None  # after a jump that is not yet confirmed
    heard_at: float


class Router(Stored):
    key: bytes
    partition: int
    parts: int = field(name="trackers")
    lines: Lines
    sources: Sources
    sites: Sites
    checks: dict[Stream, Clock] = field(name="clocks")
    held_names: dict[int, str]
    counted_through: dict[Stream, float]  # by the state that was imported

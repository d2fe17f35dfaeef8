"""What the engine's stages say to each other: Arrival, RoutedBatch, Tally."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pagecast.engine.outputs.public import Witnesses
from pagecast.events import Batch
from pagecast_models.core.arrays import Floats, Ids, Ints
from pagecast_models.core.table import Table
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.tally import ViewTally
from pagecast_models.stats.trails import Trails
from pagecast_models.warming.moves import Moves

# What comes this soon after its window was closed counts in the first open one: feeds and
# webhooks report uploads after the fact, and silence can close a window early.
GRACE_S = {"requests": WINDOW_S, "uploads": 3600}


class Stream(NamedTuple):
    """A site's requests or its uploads. Each has a clock, so histories can be loaded in turn."""

    site: str
    kind: Literal["requests", "uploads"]


@dataclass
class Arrival:
    """A batch, and what the driver knows about its source."""

    batch: Batch
    read_at: float | None = None  # the wall clock; None in a replay
    caught_up: bool = False  # the source held nothing more at `read_at`
    ended: bool = False  # nothing will follow


@dataclass
class Rows(Table):
    """Events of one stream, with visitors and pages replaced by their ids."""

    time: Floats
    kind: Ints
    amount: Ints
    visitor: Ids
    page: Ids
    referrer: Ids
    tick: Ints  # the start of the first tick that was still open for the row


@dataclass
class Counts:
    """Totals by the start of their window."""

    events: dict[int, int] = field(default_factory=dict)  # requests or uploads, as the stream is
    updates: dict[int, int] = field(default_factory=dict)

    def add(self, other: "Counts") -> None:
        for ours, theirs in ((self.events, other.events), (self.updates, other.updates)):
            for start, amount in theirs.items():
                ours[start] = ours.get(start, 0) + amount

    def pop_before(self, end: int) -> "Counts":
        def pop(totals: dict[int, int]) -> dict[int, int]:
            return {start: totals.pop(start) for start in sorted(totals) if start < end}

        return Counts(pop(self.events), pop(self.updates))


@dataclass
class Load:
    """One tracker's share of a stream's events."""

    counts: Counts = field(default_factory=Counts)
    views: Rows | None = None  # views and prefetches
    names: dict[int, str] = field(default_factory=dict)  # of the pages in `views`
    announced: list[tuple[float, str]] = field(default_factory=list)  # pages just uploaded


class Reading(NamedTuple):
    """Where a source stands in a stream's time."""

    clock: float  # confirmed by two events in a row
    latest: float  # the latest event that was let in
    earliest: float  # of the events in this parcel's batch
    pace: float  # the share of recent seconds that had an event; 0 if not yet known


@dataclass
class RoutedBatch:
    """From a router to a tracker. Every tracker gets every reading, with or without a load."""

    source: int
    loads: dict[Stream, Load]
    readings: dict[Stream, Reading]  # of the streams that had events
    read_at: float | None
    caught_up: bool
    ended: bool


@dataclass
class Window:
    """What the sessions did in one closed window."""

    start: int
    names: dict[int, str]  # of the pages viewed in it
    tally: ViewTally
    trails: Trails  # a sample of its views; all of them if `next_page` records are wanted
    witnesses: Witnesses = field(default_factory=Witnesses)


@dataclass
class TickCounts:
    """The views of one tick."""

    start: int
    moves: Moves


@dataclass
class Tally:
    """From a tracker to a forecaster: all that it saw of a stream since its last tally."""

    stream: Stream
    part: int
    through: int  # a multiple of TICK_S: nothing before it will follow
    live: bool  # `through` is close to the wall clock
    counts: Counts = field(default_factory=Counts)
    windows: list[Window] = field(default_factory=list)
    pulses: list[TickCounts] = field(default_factory=list)
    announced: list[tuple[float, str]] = field(default_factory=list)
    silent_until: int = 0  # time is held at `through`, but nothing has come up to here

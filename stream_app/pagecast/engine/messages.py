"""What the engine's stages say to each other: Arrival, RoutedBatch, Tally."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pagecast.engine.outputs.public import Witnesses
from pagecast.events import Batch, Kind
from pagecast_models.core.arrays import Floats, Ids, Ints
from pagecast_models.core.table import Table
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.tally import ViewTally
from pagecast_models.stats.trails import Trails
from pagecast_models.warming.moves import Moves

# What comes this soon after its window was closed counts in the first open one: feeds and
# webhooks report uploads after the fact, and silence can close a window early.
GRACE_S = {"requests": WINDOW_S, "uploads": 3600}

# The series that are counted by the minute, and the kinds of event that count in each.
COUNTED = {
    "requests": range(Kind.UPLOAD),
    "uploads": [Kind.UPLOAD],
    "updates": [Kind.UPDATE],
}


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
    """Named totals, each by the start of its window. `COUNTED` has the names of the series."""

    by_name: dict[str, dict[int, int]] = field(default_factory=dict)

    def __init__(self, by_name: dict[Any, Any] | None = None, updates: Any = None) -> None:
        self.by_name = by_name or {}
        if updates is not None:
            self.by_name = {"uploads": self.by_name, "updates": updates}  # type: ignore[dict-item]
        elif any(isinstance(name, int) for name in self.by_name):
            self.by_name = {"requests": self.by_name}  # type: ignore[dict-item]

    @property
    def updates(self) -> dict[int, int]:
        return self["updates"]

    def __getitem__(self, name: str) -> dict[int, int]:
        return self.by_name.get(name, {})

    def __bool__(self) -> bool:
        return bool(self.by_name)

    @property
    def events(self) -> dict[int, int]:
        """The count that the stream is named after."""
        return self["requests"] or self["uploads"]

    def add(self, other: "Counts") -> None:
        for name, theirs in other.by_name.items():
            ours = self.by_name.setdefault(name, {})
            for start, amount in theirs.items():
                ours[start] = ours.get(start, 0) + amount

    def at(self, start: int) -> "Counts":
        """The counts of one window."""
        found = self.by_name.items()
        return Counts({name: {start: totals[start]} for name, totals in found if start in totals})

    def pop_before(self, end: int) -> "Counts":
        """Remove and return the windows that start before `end`, in order."""
        popped = Counts()
        for name, totals in list(self.by_name.items()):
            if starts := sorted(start for start in totals if start < end):
                popped.by_name[name] = {start: totals.pop(start) for start in starts}
            if not totals:
                del self.by_name[name]
        return popped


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

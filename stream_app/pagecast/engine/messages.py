"""What the engine's stages say to each other: Arrival, RoutedBatch, Tally."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pagecast.events import Batch, Kind
from pagecast_models.core.arrays import Bools, Floats, Ids, Ints
from pagecast_models.core.table import Table
from pagecast_models.core.units import DAY_S, WINDOW_S
from pagecast_models.stats.origins import Origins
from pagecast_models.stats.public import DistinctVisitors
from pagecast_models.stats.tally import CacheTally, TickTally, ViewTally, rows_between, window_of
from pagecast_models.stats.trails import Trails

LATEST_S = DAY_S  # an event that is later than this is skipped
NEVER = 2**53  # later than any time

# The series that are counted by the minute, and the kinds of event that count in each.
COUNTED = {
    "requests": [Kind.VIEW, Kind.PREFETCH, Kind.NOISE, Kind.TRAFFIC, Kind.ERROR],
    "errors": [Kind.ERROR],
    "uploads": [Kind.UPLOAD],
    "updates": [Kind.UPDATE],
}
FROM = "from "  # a count that is named so holds the events of one source


class Stream(NamedTuple):
    """A site's requests or its uploads. Each has a clock, so histories can be loaded in turn."""

    site: str
    kind: Literal["requests", "uploads"]


@dataclass
class Arrival:
    """A batch, and what the driver knows about the input."""

    batch: Batch
    read_at: float | None = None  # the wall clock; None in a replay
    caught_up: bool = False  # the input held nothing more at `read_at`
    ended: bool = False  # nothing will follow


@dataclass
class Rows(Table):
    """Events of one stream, with sources, visitors and pages replaced by their ids."""

    time: Floats
    kind: Ints
    amount: Ints
    visitor: Ids
    page: Ids
    referrer: Ids
    source: Ids
    origin: Ids  # 0 if it has none
    cache: Ints  # a view's `CacheStatus`
    tick: Ints  # when it is due: its own tick, or the first that was still open when it came

    @property
    def due(self) -> Ints:
        """The window of that tick."""
        return self.tick // WINDOW_S * WINDOW_S

    @property
    def is_late(self) -> Bools:
        """Whether the row's own window had closed."""
        return self.time < self.due


@dataclass
class Counts:
    """Named totals, each by the start of its window. `COUNTED` has the names of the series."""

    by_name: dict[str, dict[int, int]] = field(default_factory=dict)
    origins: Origins = field(default_factory=Origins, compare=False)

    def __getitem__(self, name: str) -> dict[int, int]:
        return self.by_name.get(name, {})

    def __bool__(self) -> bool:
        return bool(self.by_name)

    @property
    def events(self) -> dict[int, int]:
        """The count that the stream is named after."""
        return self["requests"] or self["uploads"]

    @property
    def sources(self) -> dict[str, dict[int, int]]:
        """The events of each source. A replay has none, as none of its sources can fall silent."""
        named = self.by_name.items()
        return {name[len(FROM) :]: totals for name, totals in named if name.startswith(FROM)}

    def add(self, other: "Counts") -> None:
        self.origins.add(other.origins)
        for name, theirs in other.by_name.items():
            ours = self.by_name.setdefault(name, {})
            for start, amount in theirs.items():
                ours[start] = ours.get(start, 0) + amount

    def pop_before(self, end: int) -> "Counts":
        """Remove and return the windows that start before `end`, in order."""
        popped = Counts(origins=self.origins.pop_before(end))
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
    late: dict[int, Counts] = field(default_factory=dict)  # by the window in which they are due
    views: Rows | None = None  # views and prefetches
    names: dict[int, str] = field(default_factory=dict)  # of the pages in `views`
    announced: list[tuple[float, str]] = field(default_factory=list)  # pages just uploaded


class Reading(NamedTuple):
    """Where a router stands in a stream's time."""

    watermark: float  # events before it are late
    wait_s: float  # for disorder, when the stream is live
    latest: float  # the latest event that was believed
    earliest: float  # of the events in this batch
    pace: float  # the share of recent seconds that had an event; 0 if not yet known


@dataclass
class RoutedBatch:
    """From a router to a tracker. Every tracker gets every reading, with or without a load."""

    partition: int  # the router's
    loads: dict[Stream, Load]
    readings: dict[Stream, Reading]  # of the streams that had events
    read_at: float | None
    caught_up: bool
    ended: bool
    backlog_s: float | None = None  # while nobody reads the records: about how much is to follow


@dataclass
class Windows:
    """What the sessions did in some closed windows. Each table is in order of window."""

    names: dict[int, str]  # of the pages viewed
    tally: ViewTally
    trails: Trails  # a sample of the views; all of them if `next_page` records are wanted
    visitors: DistinctVisitors = field(default_factory=DistinctVisitors)

    @classmethod
    def concat(cls, parts: "Sequence[Windows]") -> "Windows":
        """Of windows that follow each other."""
        return cls(
            {page: name for part in parts for page, name in part.names.items()},
            ViewTally.concat([part.tally for part in parts]),
            Trails.concat([part.trails for part in parts]),
            DistinctVisitors.concat([part.visitors for part in parts]),
        )

    @classmethod
    def merge(cls, parts: "Sequence[Windows]") -> "Windows | None":
        """Of any windows, by different visitors."""
        if len(parts) <= 1:
            return next(iter(parts), None)
        joined = cls.concat(parts)
        trails = joined.trails[window_of(joined.trails.time).argsort(kind="stable")]
        return cls(joined.names, joined.tally.summed(), trails, joined.visitors.summed())

    def between(self, start: int, end: int) -> "Windows | None":
        """None if no page was viewed then."""
        rows = rows_between(self.tally.start, start, end)
        if rows.stop - rows.start in (0, len(self.tally.start)):
            return self if rows.stop > rows.start else None
        tally, names = self.tally.between(start, end), self.names
        return Windows(
            {page: names[page] for page in tally.pages.tolist() if page in names},
            tally,
            self.trails[rows_between(self.trails.time, start, end)],
            self.visitors[rows_between(self.visitors.start, start, end)],
        )


@dataclass
class Amendment:
    """What late events change in windows that have closed."""

    due: int  # it is applied while this window is the open one
    counts: Counts = field(default_factory=Counts)
    added: Windows | None = None
    retracted: Windows | None = None  # clicks that a late view came between

    @property
    def changes(self) -> list[tuple[Windows, int]]:
        """The views, with the sign that they count with."""
        return [(one, sign) for one, sign in ((self.added, 1), (self.retracted, -1)) if one]


@dataclass
class TickCounts:
    """The views of one tick."""

    start: int
    tally: TickTally
    cache: CacheTally | None = None  # if the log gives the cache's status


@dataclass
class Tally:
    """From a tracker to a forecaster: all that it saw of a stream since its last tally."""

    stream: Stream
    part: int
    through: int  # a multiple of TICK_S: nothing before it will follow
    live: bool  # `through` is as close to the wall clock as the input allows
    counts: Counts = field(default_factory=Counts)
    windows: Windows | None = None
    ticks: list[TickCounts] = field(default_factory=list)
    announced: list[tuple[float, str]] = field(default_factory=list)
    amendments: list[Amendment] = field(default_factory=list)  # these may come with no new time
    trailing_s: float = 0  # how far behind the wall clock `through` is expected to be
    silent_until: int = 0  # time is held at `through`, but nothing has come up to here
    # Nobody reads the records before these times; see `stages/backlog.py`.
    charted_from: int = 0
    read_from: int = 0

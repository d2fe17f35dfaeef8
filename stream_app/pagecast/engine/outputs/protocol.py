"""What every output is given, and the methods that it has."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import repeat
from typing import TYPE_CHECKING, Protocol

from pagecast.engine.messages import Counts, TickCounts, Windows
from pagecast.engine.outputs.ahead import Ahead
from pagecast.records import Record
from pagecast.settings import Settings
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.outage import OutageDetector
from pagecast_models.stats.site import SiteStats

if TYPE_CHECKING:
    from pagecast.engine.outputs.history import History
    from pagecast.engine.outputs.series import Series
    from pagecast.engine.outputs.visits import VisitForecaster


@dataclass
class Span:
    """A stretch of one stream's time that has just closed.

    It is one minute or many, or a tick for warming. A span of requests that is in an outage or is
    incomplete is always one minute.
    """

    site: str
    end: int
    counts: Counts = field(default_factory=Counts)
    windows: Windows | None = None  # what the sessions did, if any page was viewed
    start: int = 0  # of a span of requests
    busiest: int = 0  # the views of its last minute's busiest page
    tick: TickCounts | None = None  # the views of the tick
    announced: list[str] = field(default_factory=list)  # the pages that were uploaded
    in_outage: bool = False
    incomplete: bool = False  # a source has fallen silent, so low counts are no drop in traffic
    missing: int = 0  # an estimate of the requests that it has yet to deliver for this minute
    live: bool = False  # `end` is close to the wall clock
    is_read: bool = True  # not in a backlog whose records nobody reads

    # All that has been observed of the site, this span included. Outputs only read it.
    stats: SiteStats = field(default_factory=SiteStats)
    outage: OutageDetector = field(default_factory=OutageDetector)
    history: "History | None" = None

    # What earlier outputs made of this span. Each quantity is forecast once, and read from here.
    series: dict[str, "Series"] = field(default_factory=dict)  # by name
    visits: "VisitForecaster | None" = None
    records: list[Record] = field(default_factory=list)

    def last(self, name: str) -> int:
        """A count of its last minute."""
        return self.counts[name].get(self.end - WINDOW_S, 0)

    def recent(self, minutes: int) -> list[int]:
        """The requests of its last minutes, and of those before it; oldest first."""
        assert self.history
        starts = range(self.end - minutes * WINDOW_S, self.end, WINDOW_S)
        return list(map(self.history.counts.get, starts, repeat(0)))


class Output(Protocol):
    """Forecasts, alerts, scores and the warming list are all outputs."""

    def is_needed(self, settings: Settings, /) -> bool:
        """Whether anything that is wanted depends on it. If not, it is not run."""

    def due_at(self, ahead: Ahead, settings: Settings, /) -> int:
        """Where the span of requests that begins at `ahead.time` must end, at the latest."""

    def advance(self, span: Span, settings: Settings, /) -> list[Record]:
        """Learn from the span, and return the records that fall due in it."""


def needed(outputs: Iterable[Output], settings: Settings) -> list[Output]:
    return [output for output in outputs if output.is_needed(settings)]


def write(outputs: Iterable[Output], span: Span, settings: Settings) -> list[Record]:
    """Pass a span through the outputs in order. Returns all their records."""
    for output in outputs:
        span.records += output.advance(span, settings)
    return span.records

"""What every output is given, and the one method that it has."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from pagecast.engine.messages import Counts, TickCounts, Window
from pagecast.records import Record
from pagecast.settings import Settings
from pagecast_models.stats.outage import OutageDetector
from pagecast_models.stats.site import SiteStats

if TYPE_CHECKING:
    from pagecast.engine.outputs.history import History
    from pagecast.engine.outputs.series import Series
    from pagecast.engine.outputs.visits import VisitForecaster


@dataclass
class Span:
    """A stretch of one stream's time that has just closed.

    Requests close a minute at a time, or a tick at a time for warming. Uploads close in any number
    of minutes, since most of their minutes are empty.
    """

    site: str
    end: int
    counts: Counts = field(default_factory=Counts)
    window: Window | None = None  # what the sessions did in the minute
    tick: TickCounts | None = None  # the views of the tick
    announced: list[str] = field(default_factory=list)  # the pages that were uploaded
    in_outage: bool = False
    incomplete: bool = False  # a source has fallen silent, so low counts are no drop in traffic
    missing: int = 0  # an estimate of the requests that it has yet to deliver for this minute
    live: bool = False  # `end` is close to the wall clock

    # All that has been observed of the site, this span included. Outputs only read it.
    stats: SiteStats = field(default_factory=SiteStats)
    outage: OutageDetector = field(default_factory=OutageDetector)
    history: "History | None" = None

    # What earlier outputs made of this span. Each quantity is forecast once, and read from here.
    series: dict[str, "Series"] = field(default_factory=dict)  # by name
    visits: "VisitForecaster | None" = None
    records: list[Record] = field(default_factory=list)


class Output(Protocol):
    """Forecasts, alerts, scores and the warming list are all outputs."""

    def is_needed(self, settings: Settings, /) -> bool:
        """Whether anything that is wanted depends on it. If not, it is not run."""

    def advance(self, span: Span, settings: Settings, /) -> list[Record]:
        """Learn from the span, and return the records that fall due in it."""


def write(outputs: Iterable[Output], span: Span, settings: Settings) -> list[Record]:
    """Pass a span through the outputs in order. Returns all their records."""
    for output in outputs:
        if output.is_needed(settings):
            span.records += output.advance(span, settings)
    return span.records

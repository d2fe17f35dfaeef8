"""A section of a backtest: it watches one site's run, then gives a result."""

from dataclasses import dataclass
from typing import ClassVar

from pagecast.backtest.verdicts import Comparison
from pagecast.engine.messages import TickCounts, Windows
from pagecast.engine.stages.requests import RequestForecaster
from pagecast.records import Record
from pagecast.report.blocks import Block, Text
from pagecast.settings import Settings
from pagecast_models.core.units import WINDOW_S

LOOK_EVERY_S = 300
DEMAND = "demand"  # a section wants this, though it is no record, ahead of `warm` records
WARM_UP_S = 7200  # requests are not scored this soon after the start, or after an outage


@dataclass(slots=True)
class Minute:
    """One minute of a site's requests, just after the engine has learned it."""

    start: int
    requests: int
    window: Windows | None  # its trails hold every view
    ticks: list[TickCounts]  # only if some section needs `warm` records
    announced: list[tuple[float, str]]
    records: list[Record]  # written in (start, end], and `next_page` for each of its views
    in_outage: bool  # recognised only after some minutes of silence
    settled: bool  # no outage, and past the warm-up: forecasts made now may be scored
    # Read it at once, and change nothing. It stands at `end` if the minute has page views or ends
    # on a multiple of LOOK_EVERY_S, and otherwise a few minutes later.
    engine: RequestForecaster

    @property
    def end(self) -> int:
        return self.start + WINDOW_S


class Section:
    """Subclasses take `settings`, and override the observers that they need."""

    key: ClassVar[str]  # of the result in the JSON object
    title: ClassVar[str]
    needs: ClassVar[frozenset[str]]  # record types
    reads: ClassVar[str] = "page views"  # or "requests", or "uploads"

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def wants(self, settled: bool) -> frozenset[str]:
        """Those of its `needs` that it will read in the next minute, which may be `settled`."""
        return self.needs

    def on_minute(self, minute: Minute) -> None:
        """Called for every minute in order, save those of a site that has been silent for days."""

    def on_uploads(self, counts: dict[int, int], end: int, records: list[Record]) -> None:
        """Uploads by minute up to `end`, and the records written meanwhile."""

    def result(self) -> object:
        """Anything that msgspec can encode; None or empty if nothing could be scored."""
        raise NotImplementedError

    def blocks(self) -> list[Block]:
        """The result for people. Called only if there is one."""
        raise NotImplementedError

    def comparisons(self) -> list[Comparison]:
        """What the verdict rests on. Called only if there is a result."""
        return []

    def warnings(self) -> list[Text]:
        """Those among its blocks, to be repeated at the top of the report."""
        warnings = [block for block in self.blocks() if isinstance(block, Text) and block.warning]
        return [Text(f"{self.title}: {warning.text}", True) for warning in warnings]

    def why_unscored(self) -> str:
        """What the history lacks. Called only if there is no result, and the input has its kind."""
        return "the history is too short"


class Contest(Section):
    """A section whose rivals are chosen by `--baselines`."""

    def __init__(self, settings: Settings, baselines: frozenset[str]) -> None:
        super().__init__(settings)
        self.baselines = baselines

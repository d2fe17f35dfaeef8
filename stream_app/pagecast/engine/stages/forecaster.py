"""The third stage: merge tallies, let each stream's models learn, and write records."""

from dataclasses import dataclass, field

from pagecast.engine.messages import Stream, Tally
from pagecast.engine.stages.merge import Merger
from pagecast.engine.stages.requests import RequestForecaster
from pagecast.engine.stages.uploads import UploadForecaster
from pagecast.records import Record
from pagecast.settings import Settings


@dataclass
class Forecaster:
    """All tallies of a site must reach the same forecaster."""

    parts: int = 1  # how many trackers there are
    mergers: dict[Stream, Merger] = field(default_factory=dict)
    requests: dict[str, RequestForecaster] = field(default_factory=dict)  # by site
    uploads: dict[str, UploadForecaster] = field(default_factory=dict)

    def handle(self, tally: Tally, settings: Settings) -> list[Record]:
        """The records that fall due, now that one more tally is in."""
        merged = self.mergers.setdefault(tally.stream, Merger()).add(tally, self.parts)
        site = tally.stream.site
        if tally.silent_until and site in self.requests:
            records = self.requests[site].wait(tally.silent_until, settings)
        elif merged is None:
            return []
        elif tally.stream.kind == "requests":
            if site not in self.requests:
                self.requests[site] = RequestForecaster(site)
            records = self.requests[site].advance(merged, settings)
        else:
            if site not in self.uploads:
                self.uploads[site] = UploadForecaster(site)
            records = self.uploads[site].advance(merged, settings)
        return [record for record in records if record.type in settings.forecast.emit]

"""The engine, for use in your own program."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import islice
from typing import Any, Self

import msgspec
import numpy as np
from narwhals.typing import IntoFrame

from pagecast.engine.messages import Arrival
from pagecast.engine.pipeline import Pipeline
from pagecast.engine.stages.requests import RequestForecaster
from pagecast.engine.stages.tracker import FRESH_S
from pagecast.errors import PagecastError
from pagecast.events import Batch
from pagecast.ingest import frames
from pagecast.ingest.classify.pages import PageClassifier
from pagecast.ingest.homes import Homes
from pagecast.ingest.records import read_records
from pagecast.records import NextPage, Record, Summary
from pagecast.records.visits import Count
from pagecast.settings import Settings
from pagecast.state.regroup import regroup
from pagecast.state.version import seal, unseal

BATCH_LINES = 50_000  # so that a whole file can be fed


class Engine:
    """Events in, records out. It does no I/O, reads no clock, and is not thread-safe.

    >>> engine = Engine()
    >>> view = {"type": "request", "visitor": "a", "page": "/"}
    >>> records = engine.feed({**view, "time": 1_773_144_000 + 6 * n} for n in range(20))
    >>> [record.horizon_s for record in records if record.type == "visits"]
    [60, 300, 600]
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        self._pipeline = Pipeline()

    def feed(
        self,
        events: "Iterable[str | bytes | Mapping[str, Any]] | IntoFrame",
        now: float | None = None,
        *,
        counts: frames.Counted | None = None,
    ) -> list[Record]:
        """Take log lines, native events or a data frame, and return the records that fall due.

        `counts` says that a frame is a table of "traffic" or of "uploads".
        Larger batches are faster and give the same records. A bad line is only counted.
        A live program passes `now` (epoch seconds) when nothing else is waiting, and calls every
        second or so even with no events, so that time moves on through silence.
        """
        records = []
        for batch, last in self._batches(events, counts):
            arrival = Arrival(batch, now, caught_up=last and now is not None)
            records += self._pipeline.handle(arrival, self.settings)
        return records

    def finish(self) -> list[Record]:
        """Close the windows that are still open, at the end of a history."""
        return self._pipeline.handle(Arrival(Batch.of(), ended=True), self.settings)

    def visits(self, page: str, horizon_s: int = 600, site: str | None = None) -> Count | None:
        """The views that a page will get, from the last closed window on. None if it is unknown."""
        if not 15 <= horizon_s <= 3600:
            raise PagecastError(f"horizon_s is from 15 to 3600, not {horizon_s}")
        visits = (stream := self._site(site)).visits
        visits.follow(stream.traffic, self.settings)
        if not visits.is_needed(self.settings):
            raise PagecastError("visits are not being learned; add visits to forecast.emit")
        return visits.page(self._pages([page], stream)[0], horizon_s)

    def next_page(
        self, path: Sequence[str], waited_s: float = 0, site: str | None = None
    ) -> NextPage:
        """Where a visitor goes who has opened `path` and been `waited_s` on its last page."""
        if not path:
            raise PagecastError("the path needs at least one page")
        stream = self._site(site)
        if not stream.next_pages.is_needed(self.settings):
            raise PagecastError("next pages are not being learned; set forecast.learn_next_page")
        pages = self._pages([path] if isinstance(path, str) else path, stream)
        stream.next_pages.catch_up(self.settings)
        answer = stream.next_pages.ask(stream.site, stream.time, pages, waited_s)
        held_up = stream.clock - stream.time > FRESH_S  # a silence that is keeping its windows open
        return msgspec.structs.replace(answer, state="stale") if held_up else answer

    def summary(self) -> Summary:
        return self._pipeline.summary()

    def save(self) -> bytes:
        """The whole state, which every later release can load. It holds the visitor key."""
        return seal(self._pipeline)

    @classmethod
    def load(cls, state: bytes, settings: Settings | None = None) -> Self:
        engine = cls(settings)
        engine._pipeline = unseal(state, Pipeline)
        if settings is not None:
            regroup(engine._pipeline, settings)
        return engine

    def _batches(self, events: Any, counts: frames.Counted | None) -> Iterator[tuple[Batch, bool]]:
        """Each batch, and whether it is the last."""
        if isinstance(events, str | bytes | Mapping):
            events = [events]
        frame = None if isinstance(events, list) else frames.as_frame(events)
        if counts:
            if frame is None:
                raise PagecastError("counts is for a data frame; an event says its own type")
            homes = Homes(dict.fromkeys(self._pipeline.forecaster.requests, 1))
            for batch in frames.read_counts(frame, counts, self.settings, homes):
                yield batch, False
            events = []
        elif frame is not None:
            events = frames.rows(frame)
        lines, last = map(_line, events), False
        while not last:
            some = list(islice(lines, BATCH_LINES))
            last = len(some) < BATCH_LINES
            batch = read_records(some, self.settings)[0]
            if frame is not None:
                frames.check_columns(frame, batch.lines)
                frame = None  # later rows that are bad are only counted
            yield batch, last

    def _pages(self, urls: Iterable[str], stream: RequestForecaster) -> list[str]:
        """The pages that requests for `urls` would count as."""
        pages = PageClassifier(self.settings.input)
        return [pages.named(url, stream.stats.pages) for url in urls]

    def _site(self, site: str | None) -> RequestForecaster:
        sites = self._pipeline.forecaster.requests
        if site is None and len(sites) <= 1:
            return next(iter(sites.values()), RequestForecaster(self.settings.input.site))
        if site not in sites:
            raise PagecastError(f"name one of these sites: {', '.join(sites)}")
        return sites[site]


def _line(event: object) -> bytes:
    if isinstance(event, str):
        return event.encode(errors="replace")
    return event if isinstance(event, bytes) else _encode(event)


def _plain(value: object) -> object:
    """For a value that JSON has no type for. Any other, such as pandas' NA, is null."""
    if isinstance(value, date | np.datetime64):
        return str(value)
    if isinstance(value, np.generic):
        return value.item()
    return dict(value) if isinstance(value, Mapping) else None


_encode = msgspec.json.Encoder(enc_hook=_plain).encode

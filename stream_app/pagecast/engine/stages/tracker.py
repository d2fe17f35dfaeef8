"""The second stage: hold events until their window closes, keep sessions, and tally them."""

from dataclasses import dataclass, field
from math import inf

from pagecast.engine.messages import RoutedBatch, Stream, Tally
from pagecast.engine.stages.stream_tracker import StreamTracker
from pagecast.engine.time.watermark import Watermark
from pagecast.settings import Settings
from pagecast_models.core.units import DAY_S, HOUR_S, TICK_S, WINDOW_S

FRESH_S = 300  # a stream this much further from the wall clock than is usual for it is catching up
MAX_LATE_VIEWS = 200_000  # more are counted at once, and do not wait for the open window to close
# Of a backlog that nobody reads, so much is forecast at its end. Sites share it by their requests.
CHARTED_S, READ_S = DAY_S, HOUR_S
LEAST_SHARE = 0.1  # with less, a site gets none: its first forecast costs as much as hundreds


@dataclass
class Tracker:
    """One for each share of the visitors."""

    part: int = 0
    sources: int = 1  # how many routers there are
    caught_up_at: dict[int, float] = field(default_factory=dict)  # by router
    watermarks: dict[Stream, Watermark] = field(default_factory=dict)
    streams: dict[Stream, StreamTracker] = field(default_factory=dict)
    told: dict[Stream, int] = field(default_factory=dict)  # the last `silent_until`

    def handle(
        self, batch: RoutedBatch, settings: Settings, closed: dict[Stream, int] | None = None
    ) -> list[Tally]:
        """A tally for each stream whose time has moved, or that has news though it has not.

        A replay gives the `through` of each tally that was sent, and exactly those are made again.
        """
        for stream, load in batch.loads.items():
            self._stream(stream).take(load)
        for stream, reading in batch.readings.items():
            watermark = self.watermarks.setdefault(stream, Watermark(stream.kind))
            watermark.hear(batch.partition, reading, batch.read_at)
        if batch.caught_up and batch.read_at is not None:
            self.caught_up_at[batch.partition] = batch.read_at

        caught_up_at, idle_s = self.all_caught_up_at, settings.forecast.idle_s
        now, tallies = min(caught_up_at), []
        shares = self._shares() if batch.backlog_s is not None else {}
        for stream, watermark in self.watermarks.items():
            tracker, is_silent = self._stream(stream), watermark.is_silent(now, idle_s)
            mark = (
                watermark.end if batch.ended else watermark.value(caught_up_at, settings.forecast)
            )
            through = int(max(mark, tracker.through) // TICK_S * TICK_S)
            if closed is not None:
                if stream not in closed:
                    continue
                through = closed[stream]
            trailing_s = watermark.trailing_s(batch.read_at or inf)
            live = abs((batch.read_at or inf) - trailing_s - through) <= FRESH_S
            tally = Tally(stream, self.part, through, live, trailing_s=trailing_s)
            if batch.backlog_s is not None and stream in shares:
                end = max(through, watermark.end) + batch.backlog_s
                tally.charted_from, tally.read_from = (
                    int((end - shares[stream] * span_s) // WINDOW_S * WINDOW_S)
                    for span_s in (CHARTED_S, READ_S)
                )
            may_rest = batch.ended or is_silent
            if through > tracker.through:
                tallies.append(tracker.close(tally, settings))
            elif tracker.has_late and (may_rest or tracker.late_views > MAX_LATE_VIEWS):
                tallies.append(tracker.amend(tally, settings))
            elif is_silent and stream.kind == "requests" and self.part == 0:
                until = watermark.by_the_wall_clock(now)
                if until >= max(through, self.told.get(stream, 0)) + WINDOW_S:
                    tally.silent_until = self.told[stream] = int(until // WINDOW_S * WINDOW_S)
                    tally.live = True
                    tallies.append(tally)
        return tallies

    @property
    def all_caught_up_at(self) -> list[float]:
        """For each router, the last moment at which it had nothing left to read."""
        return [self.caught_up_at.get(router, -inf) for router in range(self.sources)]

    def forget_input(self) -> dict[Stream, float]:
        """Prepare to hear from a single new router. Returns each stream's latest event."""
        latest = {stream: watermark.latest for stream, watermark in self.watermarks.items()}
        self.sources, self.caught_up_at = 1, {}
        for stream, time in latest.items():
            self.watermarks[stream] = Watermark(stream.kind, latest=time)
        return latest

    def _shares(self) -> dict[Stream, float]:
        requests = {
            stream: one.events + sum(one.counts.events.values())
            for stream, one in self.streams.items()
            if stream.kind == "requests"
        }
        total = max(sum(requests.values()), 1)
        shares = {stream: count / total for stream, count in requests.items()}
        return {stream: share * (share >= LEAST_SHARE) for stream, share in shares.items()}

    def _stream(self, stream: Stream) -> StreamTracker:
        if stream not in self.streams:
            self.streams[stream] = StreamTracker()
        return self.streams[stream]

"""The second stage: hold events until their window closes, keep sessions, and tally them."""

from dataclasses import dataclass, field
from math import inf

from pagecast.engine.messages import GRACE_S, RoutedBatch, Stream, Tally
from pagecast.engine.stages.stream_tracker import StreamTracker
from pagecast.engine.time.watermark import Watermark
from pagecast.settings import Settings
from pagecast_models.core.units import TICK_S, WINDOW_S

FRESH_S = 300  # a stream further from the wall clock than this is catching up


@dataclass
class Tracker:
    """One for each share of the visitors."""

    part: int = 0
    sources: int = 1  # how many routers there are
    caught_up_at: dict[int, float] = field(default_factory=dict)  # by source
    frontiers: dict[Stream, Watermark] = field(default_factory=dict)
    streams: dict[Stream, StreamTracker] = field(default_factory=dict)
    told: dict[Stream, int] = field(default_factory=dict)  # the last `silent_until`

    def handle(self, parcel: RoutedBatch, settings: Settings) -> list[Tally]:
        """A tally for each stream whose time has moved, or is held still in a silence."""
        for stream, load in parcel.loads.items():
            self._stream(stream).take(load)
        for stream, reading in parcel.readings.items():
            frontier = self.frontiers.setdefault(stream, Watermark(stream.kind))
            frontier.hear(parcel.source, reading, parcel.read_at)
        if parcel.caught_up and parcel.read_at is not None:
            self.caught_up_at[parcel.source] = parcel.read_at

        caught_up_at = [self.caught_up_at.get(source, -inf) for source in range(self.sources)]
        tallies = []
        for stream, frontier in self.frontiers.items():
            mark = (
                frontier.end
                if parcel.ended
                else frontier.watermark(caught_up_at, settings.forecast)
            )
            tracker = self._stream(stream)
            if mark >= tracker.through + TICK_S:
                behind_s = abs((parcel.read_at or inf) - mark - settings.forecast.lateness_s)
                tally = Tally(stream, self.part, int(mark // TICK_S * TICK_S), behind_s <= FRESH_S)
                tallies.append(tracker.close(tally, settings))
            elif stream.kind == "requests" and self.part == 0:
                until = frontier.silent_until(caught_up_at, settings.forecast)
                if until >= max(tracker.through, self.told.get(stream, 0)) + WINDOW_S:
                    self.told[stream] = int(until // WINDOW_S * WINDOW_S)
                    tallies.append(
                        Tally(stream, 0, tracker.through, True, silent_until=self.told[stream])
                    )
        return tallies

    def _stream(self, stream: Stream) -> StreamTracker:
        if stream not in self.streams:
            self.streams[stream] = StreamTracker(GRACE_S[stream.kind])
        return self.streams[stream]

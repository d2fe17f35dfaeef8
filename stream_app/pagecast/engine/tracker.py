"""The second stage: hold events until their window closes, keep sessions, and tally them."""

from dataclasses import dataclass, field
from math import inf

from pagecast.engine.frontier import Frontier
from pagecast.engine.lane_tracker import LaneTracker
from pagecast.engine.messages import GRACE_S, Lane, Parcel, Tally
from pagecast.settings import Settings
from pagecast_models.units import TICK_S, WINDOW_S

FRESH_S = 300  # a lane further from the wall clock than this is catching up


@dataclass
class Tracker:
    """One for each share of the visitors."""

    part: int = 0
    sources: int = 1  # how many routers there are
    caught_up_at: dict[int, float] = field(default_factory=dict)  # by source
    frontiers: dict[Lane, Frontier] = field(default_factory=dict)
    lanes: dict[Lane, LaneTracker] = field(default_factory=dict)
    told: dict[Lane, int] = field(default_factory=dict)  # the last `silent_until`

    def handle(self, parcel: Parcel, settings: Settings) -> list[Tally]:
        """A tally for each lane whose time has moved, or is held still in a silence."""
        for lane, load in parcel.loads.items():
            self._lane(lane).take(load)
        for lane, reading in parcel.readings.items():
            frontier = self.frontiers.setdefault(lane, Frontier(lane.stream))
            frontier.hear(parcel.source, reading, parcel.read_at)
        if parcel.caught_up and parcel.read_at is not None:
            self.caught_up_at[parcel.source] = parcel.read_at

        caught_up_at = [self.caught_up_at.get(source, -inf) for source in range(self.sources)]
        tallies = []
        for lane, frontier in self.frontiers.items():
            mark = (
                frontier.end
                if parcel.ended
                else frontier.watermark(caught_up_at, settings.forecast)
            )
            tracker = self._lane(lane)
            if mark >= tracker.through + TICK_S:
                behind_s = abs((parcel.read_at or inf) - mark - settings.forecast.lateness_s)
                tally = Tally(lane, self.part, int(mark // TICK_S * TICK_S), behind_s <= FRESH_S)
                tallies.append(tracker.close(tally, settings))
            elif lane.stream == "requests" and self.part == 0:
                until = frontier.silent_until(caught_up_at, settings.forecast)
                if until >= max(tracker.through, self.told.get(lane, 0)) + WINDOW_S:
                    self.told[lane] = int(until // WINDOW_S * WINDOW_S)
                    tallies.append(
                        Tally(lane, 0, tracker.through, True, silent_until=self.told[lane])
                    )
        return tallies

    def _lane(self, lane: Lane) -> LaneTracker:
        if lane not in self.lanes:
            self.lanes[lane] = LaneTracker(GRACE_S[lane.stream])
        return self.lanes[lane]

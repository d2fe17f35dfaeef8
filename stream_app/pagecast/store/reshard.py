"""Join the units of a stage into one, and split one into many. Results stay the same."""

from dataclasses import replace
from typing import Any
from zlib import crc32

import numpy as np

from pagecast.engine.forecaster import Forecaster
from pagecast.engine.lane_tracker import LaneTracker
from pagecast.engine.merge import Merger
from pagecast.engine.messages import Counts, Lane, Tally
from pagecast.engine.prefetch import Prefetches
from pagecast.engine.sessions import Sessions
from pagecast.engine.tracker import Tracker
from pagecast.records import Record
from pagecast.settings import Settings
from pagecast_models.trails import Trails
from pagecast_models.warming.moves import Follower

_TOTALS = "views", "events", "updates", "late"


def forecaster_of(site: str, forecasters: int) -> int:
    return crc32(site.encode()) % forecasters


def join_forecasters(parts: list[Forecaster]) -> Forecaster:
    whole = Forecaster(parts[0].parts)
    for part in parts:
        whole.mergers |= part.mergers
        whole.requests |= part.requests
        whole.uploads |= part.uploads
    return whole


def split_forecaster(whole: Forecaster, count: int, trackers: int) -> list[Forecaster]:
    """`whole` must be one that hears from a single tracker."""
    parts = [Forecaster(trackers) for _ in range(count)]
    for lane, merger in whole.mergers.items():
        part = parts[forecaster_of(lane.site, count)]
        part.mergers[lane] = _heard_from(merger, trackers)
    for site, requests in whole.requests.items():
        parts[forecaster_of(site, count)].requests[site] = requests
    for site, uploads in whole.uploads.items():
        parts[forecaster_of(site, count)].uploads[site] = uploads
    return parts


def join_trackers(
    parts: list[Tracker], forecaster: Forecaster, settings: Settings
) -> tuple[Tracker, list[Record]]:
    """No message may be under way. Trackers that are behind catch up, which can give records."""
    whole, records = replace(parts[0], lanes={}), []
    for lane in dict.fromkeys(lane for part in parts for lane in part.lanes):
        some = next(part.lanes[lane] for part in parts if lane in part.lanes)
        pieces = [part.lanes.get(lane) or LaneTracker(some.grace_s) for part in parts]
        through = max(piece.through for piece in pieces)
        for number, piece in enumerate(pieces):
            tally = Tally(lane, number, through, live=False)
            if piece.through < through:
                tally = piece.close(tally, settings)
            records += forecaster.handle(tally, settings)
        whole.lanes[lane] = _join_lane(pieces)
    forecaster.parts = 1
    forecaster.mergers = {lane: _heard_from(one, 1) for lane, one in forecaster.mergers.items()}
    return whole, records


def split_tracker(whole: Tracker, count: int) -> list[Tracker]:
    """The parts share objects: store them, do not run them."""

    def lanes(part: int) -> dict[Lane, LaneTracker]:
        return {lane: _share(one, part, count) for lane, one in whole.lanes.items()}

    return [replace(whole, part=part, lanes=lanes(part)) for part in range(count)]


def _heard_from(merger: Merger, trackers: int) -> Merger:
    through = min(merger.through.values(), default=0)
    return replace(merger, through=dict.fromkeys(range(trackers), through))


def _join_lane(pieces: list[LaneTracker]) -> LaneTracker:
    whole = LaneTracker(pieces[0].grace_s, pieces[0].through)
    for piece in pieces:
        whole.counts.add(piece.counts)
        whole.waiting += piece.waiting
        whole.names |= piece.names
        whole.announced += piece.announced
        whole.prefetches.unopened |= piece.prefetches.unopened
    for name in _TOTALS:
        setattr(whole, name, sum(getattr(piece, name) for piece in pieces))
    trails = Trails.concat([piece.sessions.open for piece in pieces])
    started = sum(piece.sessions.started for piece in pieces)
    whole.sessions = Sessions.of(trails, started)
    latest = [piece.follower.latest for piece in pieces]
    whole.follower = Follower(latest[0].concat(latest))
    return whole


def _share(whole: LaneTracker, part: int, count: int) -> LaneTracker:
    """What belongs to visitors goes where the router sends them. The first part gets the rest."""

    def own(table: Any) -> Any:
        return table[table.visitor % np.uint64(count) == part]

    unopened = whole.prefetches.unopened.items()
    share = replace(
        whole,
        waiting=[own(rows) for rows in whole.waiting],
        prefetches=Prefetches({key: one for key, one in unopened if key[0] % count == part}),
        sessions=Sessions.of(own(whole.sessions.open), 0 if part else whole.sessions.started),
        follower=Follower(own(whole.follower.latest)),
    )
    if part:
        share.counts, share.announced = Counts(), []
        for name in _TOTALS:
            setattr(share, name, 0)
    return share

"""Join the tasks of a stage into one, and split one into many. Results stay the same."""

from dataclasses import replace
from typing import Any
from zlib import crc32

import numpy as np

from pagecast.engine.messages import Counts, Stream, Tally
from pagecast.engine.stages.forecaster import Forecaster
from pagecast.engine.stages.merge import Merger
from pagecast.engine.stages.prefetch import Prefetches
from pagecast.engine.stages.sessions import Sessions
from pagecast.engine.stages.stream_tracker import StreamTracker
from pagecast.engine.stages.tracker import Tracker
from pagecast.records import Record
from pagecast.settings import Settings
from pagecast_models.stats.trails import Trails

_TOTALS = "views", "events", "updates", "amended", "late"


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
    for stream, merger in whole.mergers.items():
        part = parts[forecaster_of(stream.site, count)]
        part.mergers[stream] = _heard_from(merger, trackers)
    for site, requests in whole.requests.items():
        parts[forecaster_of(site, count)].requests[site] = requests
    for site, uploads in whole.uploads.items():
        parts[forecaster_of(site, count)].uploads[site] = uploads
    return parts


def join_trackers(
    parts: list[Tracker], forecaster: Forecaster, settings: Settings
) -> tuple[Tracker, list[Record]]:
    """No message may be under way. Trackers that are behind catch up, which can give records."""
    whole, records = replace(parts[0], streams={}), []
    for stream in dict.fromkeys(stream for part in parts for stream in part.streams):
        pieces = [part.streams.get(stream) or StreamTracker() for part in parts]
        through = max(piece.through for piece in pieces)
        for number, piece in enumerate(pieces):
            tally = Tally(stream, number, through, live=False)
            if piece.through < through:
                tally = piece.close(tally, settings)
            records += forecaster.handle(tally, settings)
        whole.streams[stream] = join_streams(pieces)
    forecaster.parts = 1
    forecaster.mergers = {stream: _heard_from(one, 1) for stream, one in forecaster.mergers.items()}
    return whole, records


def split_tracker(whole: Tracker, count: int) -> list[Tracker]:
    """The parts share objects: store them, do not run them."""

    def streams(part: int) -> dict[Stream, StreamTracker]:
        return {stream: _share(one, part, count) for stream, one in whole.streams.items()}

    return [replace(whole, part=part, streams=streams(part)) for part in range(count)]


def _heard_from(merger: Merger, trackers: int) -> Merger:
    through = min(merger.through.values(), default=0)
    return replace(merger, through=dict.fromkeys(range(trackers), through))


def join_streams(pieces: list[StreamTracker]) -> StreamTracker:
    """They must have closed equally far. A visitor who is in several keeps the latest session."""
    whole = StreamTracker(pieces[0].through)
    for piece in pieces:
        whole.counts.add(piece.counts)
        for due, counts in piece.late_counts.items():
            whole.late_counts.setdefault(due, Counts()).add(counts)
        whole.waiting += piece.waiting
        whole.late_views += piece.late_views
        whole.names |= piece.names
        whole.announced += piece.announced
        whole.prefetches.unopened |= piece.prefetches.unopened
    for name in _TOTALS:
        setattr(whole, name, sum(getattr(piece, name) for piece in pieces))
    trails = Trails.concat([piece.sessions.open for piece in pieces])
    latest_first = np.argsort(-trails.time, kind="stable")
    trails = trails[latest_first[np.unique(trails.visitor[latest_first], return_index=True)[1]]]
    started = sum(piece.sessions.started for piece in pieces)
    whole.sessions = Sessions.of(trails, started)
    return whole


def _share(whole: StreamTracker, part: int, count: int) -> StreamTracker:
    """What belongs to visitors goes where the router sends them. The first part gets the rest."""

    def own(table: Any) -> Any:
        return table[table.visitor % np.uint64(count) == part]

    unopened = whole.prefetches.unopened.items()
    share = replace(
        whole,
        waiting=[own(rows) for rows in whole.waiting],
        prefetches=Prefetches({key: one for key, one in unopened if key[0] % count == part}),
        sessions=Sessions.of(own(whole.sessions.open), 0 if part else whole.sessions.started),
    )
    if part:
        share.counts, share.late_counts, share.announced = Counts(), {}, []
        for name in _TOTALS:
            setattr(share, name, 0)
    return share

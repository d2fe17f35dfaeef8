"""pagecast's own JSON events, and how they are written. `native_reader.py` reads them."""

from dataclasses import replace
from datetime import UTC, datetime
from operator import attrgetter
from typing import Annotated, Any, ClassVar, TypeAlias

import msgspec
import numpy as np
from msgspec import Meta

from pagecast.cache_status import CacheStatus
from pagecast.events import BOT, Event, Events, Kind, grouped, is_upload
from pagecast.ingest.parsed import MAX_COUNT

MAX_TITLE_LENGTH = 1000  # the rest is cut off
MAX_SOURCE_LENGTH = 1000  # of a shipper's name
SERVER_ERRORS = range(500, 600)

Time: TypeAlias = float | Annotated[datetime, Meta(tz=True)]
Count: TypeAlias = Annotated[int, Meta(ge=0, le=MAX_COUNT)]
Text: TypeAlias = Annotated[str, Meta(min_length=1)]
Site: TypeAlias = Annotated[str, Meta(max_length=253)]
Shipper: TypeAlias = Annotated[str, Meta(max_length=MAX_SOURCE_LENGTH)]
Position: TypeAlias = Annotated[int, Meta(ge=0, le=2**62)]


class Request(msgspec.Struct, tag="request", omit_defaults=True, gc=False):
    """A view, unless its method, status or user agent says otherwise."""

    kind: ClassVar[int] = Kind.VIEW
    time: Time
    visitor: Text
    page: Text
    site: Site = ""
    referrer: str | None = ""
    method: str = ""
    status: int = 0
    user_agent: str | None = ""
    id: Any = None  # an event that comes again with the same id is dropped
    shipper: Shipper = ""
    shipper_position: Position = 0
    referrer_host: str = ""  # if `referrer` does not give it
    cache: str | None = ""  # what the cache did, such as HIT or MISS


class Prefetch(Request, tag="prefetch", gc=False):
    kind: ClassVar[int] = Kind.PREFETCH


class Upload(msgspec.Struct, tag="upload", omit_defaults=True, gc=False):
    kind: ClassVar[int] = Kind.UPLOAD
    time: Time
    count: Count = 1
    page: str = ""
    site: Site = ""
    title: str = ""
    id: Any = None  # an event that comes again with the same id is dropped
    shipper: Shipper = ""
    shipper_position: Position = 0


class Update(Upload, tag="update", gc=False):
    kind: ClassVar[int] = Kind.UPDATE


class TrafficEvent(Upload, tag="traffic", gc=False):
    kind: ClassVar[int] = Kind.TRAFFIC
    status: int = 0  # if it is 5xx, all of them count as errors
    bot: str = ""  # the name of the one that made them


Native: TypeAlias = Request | Prefetch | Upload | Update | TrafficEvent
TYPES: dict[str, type[Native]] = {
    str(kind.__struct_config__.tag): kind
    for kind in (Request, Prefetch, Upload, Update, TrafficEvent)
}
decode = msgspec.json.Decoder(Native).decode


def to_json(events: Events) -> list[bytes]:
    """Native events, without newlines, that give the engine what `events` would.

    Requests that are no views become counts of traffic, most of each second's in one. Events
    that have a position are written as they are, with it and their source.
    """
    encode, lines = msgspec.json.Encoder().encode, []
    columns = attrgetter(*Event._fields)(events if events.position.any() else sum_noise(events))
    for (
        time,
        kind,
        count,
        site,
        visitor,
        page,
        referrer,
        title,
        source,
        position,
        id_,
        origin,
        cache,
    ) in zip(*(column.tolist() for column in columns), strict=True):
        moment = datetime.fromtimestamp(time, UTC)
        event: Native
        if kind <= Kind.PREFETCH:
            request = Request if kind == Kind.VIEW else Prefetch
            event = request(moment, visitor or "-", page, site, referrer, referrer_host=origin)
            if cache:
                event.cache = CacheStatus(cache).name
        elif kind == Kind.ERROR:
            event = TrafficEvent(moment, count, site=site, status=SERVER_ERRORS.start)
        else:
            event = _COUNTED[kind](moment, count, page, site, title)
        if isinstance(event, TrafficEvent):
            event.bot = origin.removeprefix(BOT)
        if position:
            event.shipper, event.shipper_position = source, position
        if id_:
            event.id = f"{id_:016x}"
        lines.append(encode(event))
    return lines


_COUNTED = {
    Kind.NOISE: TrafficEvent,
    Kind.TRAFFIC: TrafficEvent,
    Kind.UPLOAD: Upload,
    Kind.UPDATE: Update,
}


def sum_noise(events: Events) -> Events:
    """Add up the noise within each run of a site's requests from one source in one second.

    The first two rows of a run stay as they are: it takes two events to move the engine's clock.
    """
    if not (events.kind == Kind.NOISE).any():
        return events
    rows = np.flatnonzero(~is_upload(events.kind))
    site = np.zeros(len(events), np.int64)
    for column in events.site, events.source:
        site *= len(events)
        for number, (_, same) in enumerate(grouped(column)):
            site[same] += number
    site = site[rows]
    order = np.argsort(site, kind="stable")
    rows, site = rows[order], site[order]
    run = np.cumsum(
        (np.diff(events.time[rows] // 1, prepend=-1) != 0) | (np.diff(site, prepend=-1) != 0)
    )
    summed = ((events.kind == Kind.NOISE) & (events.id == 0) & (events.position == 0))[rows]
    if (bots := events.origin[rows] != "").any():
        summed &= ~bots  # each keeps its name
    summed[:2] = False
    summed[2:] &= run[2:] == run[:-2]
    rows, firsts = rows[summed], np.flatnonzero(np.diff(run[summed], prepend=-1))

    kept = np.ones(len(events), bool)
    kept[rows], kept[rows[firsts]] = False, True
    amount = events.amount.copy()
    amount[rows[firsts]] = np.add.reduceat(amount[rows], firsts)
    return replace(events, amount=amount)[kept]

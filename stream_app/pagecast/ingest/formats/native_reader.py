"""Native events to columns, and the loose spellings that people and webhooks give them."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import repeat
from operator import sub
from typing import Any

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest

from pagecast.events import Kind
from pagecast.ingest.classify.agents import WARMER
from pagecast.ingest.classify.filter import Classifier
from pagecast.ingest.classify.origins import named_bot
from pagecast.ingest.formats.counts import read_count
from pagecast.ingest.formats.native import (
    MAX_TITLE_LENGTH,
    SERVER_ERRORS,
    TYPES,
    Native,
    Request,
    Upload,
)
from pagecast.ingest.formats.table_header import count_key
from pagecast.ingest.formats.times import epoch_seconds
from pagecast.ingest.parsed import Parsed, Reason
from pagecast_models.core.arrays import Floats, Ints

LAST_EPOCH_S = 1e12  # above it, a time is in a smaller unit; just below it, the clock is wrong
_EPOCH = datetime.fromtimestamp(0, UTC)


def from_object(found: dict[str, Any], untyped: str, classifier: Classifier) -> Native | None:
    """An event that may be spelled loosely: nulls, numbers as text, any kind of time."""
    name = found.get("type") or untyped
    if not isinstance(name, str) or not (kind := TYPES.get(name.strip().lower())):
        return None
    is_row = "type" not in found and issubclass(kind, Upload)  # of a file of uploads or traffic
    if is_row and "count" not in found and (key := count_key(found, name == "traffic")):
        found = found | {"count": found[key]}
    if is_row and found.get("count", 1) in (None, "") and not found.get("page"):
        return None  # a missing value is not a count of 1
    try:
        return msgspec.convert(found, kind)
    except msgspec.ValidationError:
        pass
    loose = {
        name.lower(): str(value).removesuffix(".0") if type(value) in (int, float) else value
        for name, value in found.items()
        if value is not None and value != ""
    }
    if not isinstance(time := loose.get("time"), str):
        return None
    loose |= {"type": kind.__struct_config__.tag, "time": classifier.times.of_text[time]}
    if isinstance(count := loose.get("count"), str):
        loose["count"] = read_count(count, decimal_comma=False)
    try:
        return msgspec.convert(loose, kind, strict=False)
    except msgspec.ValidationError:
        return None


def read_events(events: Sequence[Native], classifier: Classifier) -> Parsed:
    parsed = Parsed.skipped(len(events), Reason.NONE)
    if len(set(map(type, events))) == 1:
        parsed.kind.fill(events[0].kind)
    else:
        parsed.kind[:] = [event.kind for event in events]
    parsed.time = _times([event.time for event in events])
    parsed.site = classifier.pages.site.column([event.site for event in events])
    parsed.page = classifier.pages.page.column([event.page for event in events])
    if any([event.shipper or event.id is not None for event in events]):  # noqa: C419
        _add_origins(parsed, events)

    counted = parsed.kind > Kind.PREFETCH
    if counted.any():
        counts = [event for event in events if isinstance(event, Upload)]
        parsed.amount[counted] = [event.count for event in counts]
        parsed.title[counted] = np.fromiter([event.title for event in counts], object)
        find_updates(parsed, classifier)
        errors = np.flatnonzero(counted)[[getattr(c, "status", 0) in SERVER_ERRORS for c in counts]]
        parsed.kind[errors], parsed.reason[errors] = Kind.ERROR, Reason.STATUS
        if any(bots := [getattr(count, "bot", "") for count in counts]):
            parsed.origin[counted] = [bot and named_bot(bot) for bot in bots]
        events = [event for event in events if isinstance(event, Request)]
    if events:
        _add_requests(parsed, np.flatnonzero(~counted), events, classifier)  # type: ignore[arg-type]
    if not "".join(parsed.site.tolist()).isprintable():
        parsed.drop(~np.fromiter(map(str.isprintable, parsed.site), bool), Reason.MALFORMED)
    return parsed.check_times()


def find_updates(parsed: Parsed, classifier: Classifier) -> None:
    """Tell by its title that an upload only revises an earlier one."""
    for row in np.flatnonzero(parsed.title != "").tolist():
        title = parsed.title[row] = parsed.title[row][:MAX_TITLE_LENGTH]
        if title.startswith(classifier.settings.update_titles) and parsed.kind[row] == Kind.UPLOAD:
            parsed.kind[row] = Kind.UPDATE


def _times(times: list[Any]) -> Floats:
    try:
        since = map(sub, times, repeat(_EPOCH))  # three times as fast as `timestamp`
        return np.fromiter(map(timedelta.total_seconds, since), float, len(times))
    except TypeError:
        pass
    try:
        seconds = np.fromiter(times, float, len(times))
    except TypeError:
        seconds = np.array([time if type(time) is float else time.timestamp() for time in times])
    if len(small_units := np.flatnonzero(seconds > LAST_EPOCH_S)):
        seconds[small_units] = list(map(epoch_seconds, seconds[small_units].tolist()))
    return seconds


def _add_origins(parsed: Parsed, events: Sequence[Native]) -> None:
    parsed.source = np.fromiter([event.shipper for event in events], object)
    parsed.position[:] = [event.shipper_position for event in events]
    ids = [event.id for event in events]
    for row, event in enumerate(events) if ids.count(None) < len(ids) else ():
        if event.id is not None and event.id != "":
            # Not the time: a webhook that gives none has a new one each time it is posted.
            same = event.kind, event.site, event.page, getattr(event, "visitor", ""), str(event.id)
            parsed.id[row] = xxh3_64_intdigest(ascii(same).encode())


def _add_requests(
    parsed: Parsed, rows: Ints, requests: Sequence[Request], classifier: Classifier
) -> None:
    at = slice(None) if len(rows) == len(parsed) else rows
    parsed.visitor[at] = np.fromiter([request.visitor for request in requests], object, len(rows))
    says_more = any(
        [r.referrer or r.user_agent or r.status or r.method or r.cache for r in requests]  # noqa: C419
    )
    if any(hosts := [request.referrer_host for request in requests]):
        parsed.origin[rows] = classifier.host.column([f"https://{host}" for host in hosts])
    if not says_more and (parsed.kind[at] == Kind.VIEW).all() and all(parsed.page[at].tolist()):
        return
    if any(referrers := [request.referrer or "" for request in requests]):
        parsed.referrer[rows] = classifier.referrers.pages(referrers, parsed.site[rows])
        named = classifier.host.column(referrers)
        parsed.origin[rows] = np.where(named == "", parsed.origin[rows], named)

    if any(statuses := [request.cache or "" for request in requests]):
        parsed.cache[rows] = classifier.cache_status.codes(statuses)

    reason = np.where(parsed.page[rows] == "", int(Reason.BAD_URL), 0)
    if any(agents := [request.user_agent or "" for request in requests]):
        reason = np.where(reason, reason, classifier.tests["agent"].codes(agents))
    if not {request.status for request in requests} <= {0, 200, 304}:
        statuses = [str(request.status or 200) for request in requests]
        reason[classifier.tests["status"].codes(statuses) > 0] = Reason.STATUS
    if not {request.method for request in requests} <= {"", "GET"}:
        reason[[request.method.upper() not in ("", "GET") for request in requests]] = Reason.METHOD

    parsed.reason[rows] = reason
    noise = rows[reason > 0]
    parsed.kind[noise] = [
        Kind.ERROR if requests[at].status in SERVER_ERRORS else Kind.NOISE
        for at in np.flatnonzero(reason).tolist()
    ]
    parsed.page[noise] = parsed.visitor[noise] = parsed.referrer[noise] = ""
    parsed.origin[noise] = classifier.bot.column(agents)[reason > 0]
    parsed.origin[parsed.kind == Kind.PREFETCH] = ""
    parsed.reason[parsed.kind == Kind.PREFETCH] = Reason.PREFETCH
    if WARMER in "".join(agents):
        parsed.drop(rows[[WARMER in agent for agent in agents]], Reason.WARMING)

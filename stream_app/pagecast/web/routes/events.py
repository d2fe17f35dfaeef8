"""Take events over HTTP: a CMS's webhook, or a beacon."""

from typing import Any

import msgspec
import numpy as np
from fastapi import APIRouter, HTTPException, Request

from pagecast.engine.messages import LATEST_S
from pagecast.engine.time.jumps import JUMP_S
from pagecast.events import Events, Kind
from pagecast.host import Host, Published
from pagecast.ingest.formats.native import TYPES, Native
from pagecast.ingest.records import read_records
from pagecast.web.context import Context
from pagecast.web.replies import Reply, gives
from pagecast_models.core.units import WINDOW_S

router = APIRouter(prefix="/v1", tags=["events"])

MOST_EVENTS = 10_000
SOURCE = "POST /v1/events"


class Receipt(msgspec.Struct, frozen=True):
    """Each event is accepted, or skipped for one reason, as a log's lines are."""

    accepted: int
    skipped: dict[str, int]


def _described_body() -> dict[str, Any]:
    kinds = list(msgspec.json.schema_components([Native])[1].values())
    for kind in kinds:
        kind["required"].remove("time")
    schema = {
        "anyOf": [*kinds, {"type": "array", "items": {"anyOf": kinds}, "maxItems": MOST_EVENTS}],
        "examples": [{"type": "upload", "page": "/news/2", "title": "Launch delayed"}],
    }
    return {"required": True, "content": {Reply.media_type: {"schema": schema}}}


@router.post(
    "/events",
    status_code=202,
    responses=gives(Receipt, 202),
    openapi_extra={"requestBody": _described_body(), "security": [{"token": []}]},
)
async def post_events(request: Request) -> Reply:
    """Store an event, an array of them, or JSON Lines. `time` defaults to now.

    202 means that a crash can no longer lose them. After a 4xx, none was stored.
    """
    context = Context.of(request)
    body = await read_body(request)
    lines, receipt = await context.slowly(lambda: _check(body, context.host))
    if lines:
        await context.host.submit(lines)
    return Reply(receipt, 202)


async def read_body(request: Request) -> bytes:
    limit = Context.of(request).host.settings.web.max_body_bytes
    too_large = HTTPException(413, f"the body is over {limit:,} bytes (web.max_body_bytes)")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    if request.headers.get("content-encoding", "identity") != "identity":
        raise HTTPException(415, "send the body uncompressed")
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)


def _check(body: bytes, host: Host) -> tuple[list[bytes], Receipt]:
    """One line for each event, and what the engine will make of them."""
    now = host.now()
    events = [_completed(number, event, now) for number, event in enumerate(_values(body), 1)]
    lines = [msgspec.json.encode(event) for event in events]
    batch, rejected = read_records(lines, host.settings)
    if rejected:
        index, reason = rejected[0]
        raise _unfit(f"event {index + 1}: {_fault(events[index]) or reason.replace('_', ' ')}")
    if (ahead_s := batch.events.time.max(initial=now) - now) > JUMP_S:
        raise _unfit(f"an event's time is {ahead_s:,.0f} s ahead of this server's clock")
    sites = host.sites
    new = set(batch.events.site).difference(sites, host.settings.input.named_sites)
    if new and len(sites) + len(new) > host.settings.input.max_sites:
        raise _unfit("there is no room for another site; raise input.max_sites")
    late = _late(batch.events, sites)
    if late and late == batch.lines.accepted:
        raise _unfit(
            "too late: it is over a day behind the forecasts; leave `time` out to mean now"
        )
    batch.lines.skip("late", late)
    return lines, Receipt(batch.lines.accepted, batch.lines.skipped)


def _values(body: bytes) -> list[Any]:
    try:
        values = msgspec.json.Decoder().decode_lines(body.decode("utf-8-sig"))
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise HTTPException(400, f"the body is not JSON: {error}") from None
    if not values:
        raise HTTPException(400, "the body is empty; send one or more JSON events")
    events = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    if len(events) > MOST_EVENTS:
        raise HTTPException(413, f"send at most {MOST_EVENTS:,} events at a time")
    return events


def _completed(number: int, event: object, now: float) -> dict[str, object]:
    """With a time, and without what a webhook adds of its own."""
    if not isinstance(event, dict) or not isinstance(name := event.get("type"), str):
        raise _unfit(f"event {number}: expected an object with a `type`")
    if name not in TYPES:
        raise _unfit(f"event {number}: its `type` must be one of {', '.join(TYPES)}")
    given = {key: event[key] for key in TYPES[name].__struct_fields__ if event.get(key) is not None}
    if nested := [key for key, value in given.items() if isinstance(value, dict | list)]:
        raise _unfit(f"event {number}: `{nested[0]}` must be text or a number")
    return {"type": name, "time": now, "shipper": SOURCE, **given}


def _fault(event: dict[str, object]) -> str | None:
    try:
        msgspec.convert(event, Native)
    except msgspec.ValidationError as error:
        return str(error)
    return None


def _late(events: Events, sites: dict[str, Published]) -> int:
    """How many views and uploads are too late to be counted."""
    late = 0
    for name in sites.keys() & set(events.site):
        ours = events[events.site == name]
        site = sites[name]
        for stream, kinds in (
            (site.requests, [Kind.VIEW, Kind.TRAFFIC]),
            (site.uploads, [Kind.UPLOAD, Kind.UPDATE]),
        ):
            closed = stream.time // WINDOW_S * WINDOW_S - LATEST_S if stream else 0
            late += int((np.isin(ours.kind, kinds) & (ours.time < closed)).sum())
    return late


def _unfit(cause: str) -> HTTPException:
    return HTTPException(422, f"{cause}; nothing was stored")

"""Records as server-sent events."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Annotated

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import StreamingResponse

from pagecast.records import TYPES, Record
from pagecast.web.context import Context, SiteName
from pagecast.web.guard import token_needed

router = APIRouter(prefix="/v1", tags=["forecasts"])

MOST_STREAMS = 100
PING_EVERY_S = 15
PERSONAL = {"next_page"}  # each is about one visitor's view


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


async def _events(context: Context, wanted: Callable[[Record], bool]) -> AsyncIterator[bytes]:
    loop, batches = asyncio.get_running_loop(), context.host.subscribe()
    batch = asyncio.ensure_future(anext(batches))
    stopping = asyncio.ensure_future(context.stopping.wait())
    context.streams += 1
    try:
        ping_at = loop.time()  # the first one tells the client that it is subscribed
        while not stopping.done():
            pause_s = max(ping_at - loop.time(), 0)
            await asyncio.wait([batch, stopping], timeout=pause_s, return_when="FIRST_COMPLETED")
            if loop.time() >= ping_at:
                ping_at = loop.time() + PING_EVERY_S
                yield b": ping\n\n"
            if batch.done():
                for record in filter(wanted, batch.result()):
                    kind, data = record.type.encode(), msgspec.json.encode(record)
                    yield b"event: %s\ndata: %s\n\n" % (kind, data)
                    await asyncio.sleep(0)  # a backlog must not hold up other requests
                batch = asyncio.ensure_future(anext(batches))
    finally:
        context.streams -= 1
        batch.cancel()
        stopping.cancel()


@router.get("/stream", response_class=EventStream)
async def stream(
    request: Request,
    types: Annotated[str | None, Query(description="Record types, with commas between")] = None,
    name: SiteName = None,
) -> EventStream:
    """Records from now on. Each event's name is the record's type, and its data is the record."""
    context = Context.of(request)
    kinds = {kind.strip() for kind in types.split(",")} if types else set(TYPES) - PERSONAL
    if unknown := kinds.difference(TYPES):
        raise HTTPException(422, f"types: {min(unknown)!r} is not among {', '.join(TYPES)}")
    if kinds & PERSONAL and not request.scope["has_token"]:
        raise token_needed(context.host.settings.web, "following single views")
    if context.streams >= MOST_STREAMS:
        raise HTTPException(429, f"{MOST_STREAMS} streams are open", {"retry-after": "10"})
    events = _events(context, lambda record: record.type in kinds and name in (None, record.site))
    return EventStream(events, headers={"x-accel-buffering": "no"})

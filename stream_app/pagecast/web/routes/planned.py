"""Planned events: list, add and cancel."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import ValidationError

from pagecast.settings.planned import MAX_PLANNED, PlannedEvent
from pagecast.state.planned import PLANNED, PostedEvent, opened, sealed, with_posted
from pagecast.web.context import Context
from pagecast.web.replies import Reply
from pagecast.web.routes.events import read_body
from pagecast_models.stats.series import HOURS_KEPT_S

router = APIRouter(prefix="/v1/planned", tags=["events"])

_GUARDED: dict[str, Any] = {"security": [{"token": []}]}
_SCHEMA = PlannedEvent.model_json_schema()
_BODY = {"required": True, "content": {Reply.media_type: {"schema": _SCHEMA}}}


@router.get("", response_model=list[PlannedEvent])
async def planned(request: Request) -> list[PlannedEvent]:
    """Those of the settings, then those that were posted."""
    host = Context.of(request).host
    return list(with_posted(host.settings, await host.recall(PLANNED)).planned)


@router.post("", status_code=201, openapi_extra=_GUARDED | {"requestBody": _BODY})
async def plan(request: Request) -> PlannedEvent:
    """Add an event, or replace the one that has its kind, time and site."""
    host = Context.of(request).host
    try:
        event = PostedEvent.model_validate_json(await read_body(request))
    except ValidationError as invalid:
        error = invalid.errors()[0]
        place = error["loc"][0] if error["loc"] else "the body"
        raise HTTPException(422, f"{place}: {error['msg']}") from None
    zone, oldest = host.settings.timezone, host.now() - HOURS_KEPT_S

    def added(note: bytes | None) -> bytes:
        kept = [
            other
            for other in opened(note)
            if other.key(zone) != event.key(zone) and other.occasion(zone).end > oldest
        ]
        if len(kept) >= MAX_PLANNED:
            raise HTTPException(422, f"{MAX_PLANNED:,} events are planned already; cancel some")
        return sealed([*kept, event])

    await host.revise(PLANNED, added)
    return event


@router.delete("", status_code=204, openapi_extra=_GUARDED)
async def cancel(
    request: Request, kind: Annotated[str, Query()], time: datetime, site: str | None = None
) -> Response:
    """Cancel an event that was posted."""
    host = Context.of(request).host
    zone, missing = host.settings.timezone, HTTPException(404, "no such event was posted")
    try:
        key = PlannedEvent(kind=kind, time=time, site=site).key(zone)
    except ValidationError:
        raise missing from None

    def removed(note: bytes | None) -> bytes:
        events = opened(note)
        if len(kept := [event for event in events if event.key(zone) != key]) == len(events):
            raise missing
        return sealed(kept)

    await host.revise(PLANNED, removed)
    return Response(status_code=204)

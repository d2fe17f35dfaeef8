"""The routes, put together."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from pagecast.errors import PagecastError
from pagecast.web import replies
from pagecast.web.context import Context
from pagecast.web.guard import Guard
from pagecast.web.routes import (
    events,
    forecasts,
    health,
    overview,
    pages,
    planned,
    scrape,
    stream,
    warming,
)

STATIC = Path(__file__).with_name("static")
TOPICS = forecasts, pages, warming, stream, events, planned, overview, health, scrape


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        components = document.setdefault("components", {})
        components.setdefault("schemas", {}).update(replies.schemas())
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{}, {"token": []}]
        return document


async def _refusal(request: Request, error: Exception) -> Response:
    """Every refusal is one sentence under `detail`."""
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        error = HTTPException(422, f"{first['loc'][1]}: {first['msg']}")
    elif isinstance(error, ClientDisconnect):
        error = HTTPException(400, "the body was cut short")
    elif not isinstance(error, HTTPException):
        error = HTTPException(503, str(error), {"retry-after": "5"})
    return replies.refuse(error)


async def _dashboard(request: Request) -> Response:
    return FileResponse(STATIC / "index.html")


def create_app(context: Context, loopback: bool) -> ASGIApp:
    refused = HTTPException, RequestValidationError, ClientDisconnect, PagecastError
    app = _Api(
        title="pagecast",
        version=version("pagecast"),
        docs_url=None,  # FastAPI's own pages load from a CDN
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers=dict.fromkeys(refused, _refusal),
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.context = context
    for topic in TOPICS:
        app.include_router(topic.router, responses=replies.REFUSALS)
    app.add_route("/", _dashboard, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))
    return scrape.Stopwatch(Guard(app, context.host.settings.web, loopback))

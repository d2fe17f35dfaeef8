"""`/metrics`, and the timing of the server's own answers."""

import asyncio
import logging
from time import perf_counter

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.exposition import choose_encoder
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pagecast.web.context import Context
from pagecast.web.metrics import Collector
from pagecast.web.routes.warming import warming_report

log = logging.getLogger(__name__)
router = APIRouter(tags=["health"])

STORE_TIMEOUT_S = 2
DURATION = Histogram(
    "pagecast_http_request_duration_seconds",
    "From a request to the start of its answer",
    ["route", "code"],
    buckets=(0.001, 0.0025, 0.01, 0.05, 0.25, 1, 5),
    registry=None,
)


class Stopwatch:
    """ASGI middleware. Its labels are route names, never paths that a client chose."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = perf_counter()

        async def timed_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "other")
                DURATION.labels(route, message["status"]).observe(perf_counter() - began)
            await send(message)

        await self.app(scope, receive, timed_send)


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """For Prometheus."""
    context = Context.of(request)
    try:
        warming = await asyncio.wait_for(warming_report(context.host), STORE_TIMEOUT_S)
    except Exception as error:  # the other metrics matter most when the store is down
        log.debug("no warming report: %r", error)
        warming = None
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(DURATION)
    registry.register(Collector(context.host, warming))
    encode, media_type = choose_encoder(request.headers.get("accept", ""))
    return Response(await context.slowly(lambda: encode(registry)), media_type=media_type)

"""The routes, put together."""

import asyncio

from fastapi import FastAPI
from starlette.types import ASGIApp

from pagecast.host import Host
from pagecast.web.guard import Guard


def create_app(host: Host, stopping: asyncio.Event, loopback: bool) -> ASGIApp:
    app = FastAPI(docs_url=None, redoc_url=None)

    @app.get("/healthz")
    async def healthz() -> str:
        return "ok"

    @app.get("/readyz")
    async def readyz() -> bool:
        return host.status.ready

    return Guard(app, host.settings.web, loopback)

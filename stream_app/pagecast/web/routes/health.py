"""Whether the process is alive, ready and keeping up."""

from datetime import datetime

import msgspec
from fastapi import APIRouter, HTTPException, Request

from pagecast.alerts.wording import headline
from pagecast.records.base import moment
from pagecast.web.context import Context
from pagecast.web.replies import Reply, gives
from pagecast.web.site import Feed, Site

router = APIRouter(tags=["health"])


class Health(msgspec.Struct, frozen=True):
    status: str


class SiteStatus(msgspec.Struct, frozen=True):
    site: str
    firing: int
    headlines: list[str]  # of those alerts
    requests_per_minute: float  # of late
    requests: Feed | None = None
    uploads: Feed | None = None


class Status(msgspec.Struct, frozen=True):
    """`lag` is unread input: bytes of files, or Kafka records. `lines` are this process's."""

    now: datetime
    ready: bool
    caught_up: bool
    lag: int
    lines: int
    skipped: dict[str, int]
    sites: list[SiteStatus]


@router.get("/healthz", responses=gives(Health))
async def healthz(request: Request) -> Reply:
    """200 while the process answers; 503 from a worker that cannot use Kafka or Redis."""
    if Context.of(request).host.status.stalled:
        raise HTTPException(503, "stalled: Kafka or Redis cannot be used; see the worker's log")
    return Reply(Health("ok"))


@router.get("/readyz", responses=gives(Health))
async def readyz(request: Request) -> Reply:
    """200 once its state is loaded and its input can be reached; otherwise 503."""
    if not Context.of(request).host.status.ready:
        raise HTTPException(503, "the state is not loaded, or the input cannot be reached")
    return Reply(Health("ready"))


@router.get("/v1/status", responses=gives(Status))
async def status(request: Request) -> Reply:
    """The sites, how fresh each is, and what became of the input."""
    host = Context.of(request).host
    own, sites = host.status, []
    for site in Site.every(host):
        feeds = {kind: site.feed(stream) for kind, stream in site.streams.items()}
        headlines = list(map(headline, site.firing()))
        rate = round(site.requests.outage.rate, 1) if site.requests else 0
        sites.append(SiteStatus(site.name, len(headlines), headlines, rate, **feeds))
    lines = own.lines.read, own.lines.skipped
    return Reply(Status(moment(host.now()), own.ready, own.caught_up, own.lag, *lines, sites))

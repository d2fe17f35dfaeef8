"""Pages worth fetching ahead, for caches, browsers and scripts; and how warming is going."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Query, Request
from fastapi.responses import JSONResponse, PlainTextResponse

from pagecast.host import Host
from pagecast.records import Warm
from pagecast.warming import hints
from pagecast.warming.report import Report
from pagecast.web.context import LONGEST_PAGE, Context, SiteName, one_site, sites
from pagecast.web.replies import Reply, gives

router = APIRouter(prefix="/v1", tags=["warming"])

CANDIDATES = 10


class Rules(JSONResponse):
    media_type = hints.MEDIA_TYPE


async def warming_report(host: Host) -> Report | None:
    note = await host.recall("warming")
    return msgspec.json.decode(note, type=Report) if note else None


@router.get("/warm", responses=gives(list[Warm]))
async def warm(request: Request, name: SiteName = None) -> Reply:
    """The latest list of pages to put in a cache. A stale site has none."""
    return Reply([record for site in sites(request, name) if (record := site.warm())])


@router.get("/warm.txt", response_class=PlainTextResponse)
async def warm_urls(request: Request, name: SiteName = None) -> str:
    """The same pages, one URL a line."""
    site = one_site(request, name)
    pages = [entry.page for entry in record.pages] if (record := site.warm()) else []
    return hints.url_list(pages, site.host.settings.warming)


@router.get("/speculation-rules", response_class=Rules)
async def speculation_rules(
    request: Request,
    page: Annotated[str | None, Query(min_length=1, max_length=LONGEST_PAGE)] = None,
    name: SiteName = None,
) -> Rules:
    """Prefetch rules for browsers: the likeliest next pages from `page`, or for the whole site."""
    site, pages = one_site(request, name), []
    if page is None:
        pages = hints.likeliest(record) if (record := site.warm()) else []
    elif site.requests is not None:
        context, is_public = Context.of(request), site.requests.stats.pages.is_public
        answer = await context.next_pages.ask(site, ([context.page(page)], 0, CANDIDATES))
        pages = [c.page for c in answer.candidates if c.page != answer.page and is_public(c.page)]
    return Rules(hints.speculation_rules(pages, site.host.settings.warming))


@router.get("/warming", responses=gives(Report | None))
async def warming(request: Request) -> Reply:
    """What the warmer has done, and whether the cache kept it. Null while warming is off."""
    return Reply(await warming_report(Context.of(request).host))

"""Pages worth fetching ahead, for caches, browsers and scripts; and how warming is going."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import JSONResponse, PlainTextResponse
from msgspec.structs import replace

from pagecast.errors import PagecastError
from pagecast.host import Host
from pagecast.ingest.classify.pages import PageClassifier, split_url
from pagecast.records import Warm
from pagecast.records.base import header
from pagecast.warming import hints
from pagecast.warming.report import Report
from pagecast.warming.service import REFILL
from pagecast.web.context import LONGEST_PAGE, Context, SiteName, one_site, sites
from pagecast.web.replies import Reply, gives
from pagecast.web.site import Site

router = APIRouter(prefix="/v1", tags=["warming"])

CANDIDATES = 10
LONGEST_HOST = 260


class Rules(JSONResponse):
    media_type = hints.MEDIA_TYPE


async def warming_report(host: Host) -> Report | None:
    note = await host.recall("warming")
    return msgspec.json.decode(note, type=Report) if note else None


@router.get("/warm", responses=gives(list[Warm]))
async def warm(
    request: Request,
    name: SiteName = None,
    every: Annotated[bool, Query(description="All further pages in `more`, for a refill")] = False,
) -> Reply:
    """The latest list of pages to put in a cache. A stale site has none, except for a refill."""
    found = sites(request, name)
    if every:
        records = await Context.of(request).slowly(lambda: list(map(_with_every_page, found)))
    else:
        records = [site.warm() for site in found]
    return Reply([record for record in records if record])


def _with_every_page(site: Site) -> Warm | None:
    if (stream := site.requests) is None or not stream.warm.is_needed(site.host.settings):
        return None
    more = stream.warm.every_page(site.host.settings)
    latest = stream.warm.latest or Warm(
        **header("warm", site.name, stream.time), state=stream.visits.state, pages=[]
    )
    for entry in latest.pages:
        more.pop(entry.page, None)
    return replace(latest, more=more, state="stale" if site.stale(stream) else latest.state)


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
    host: Annotated[
        str | None, Query(max_length=LONGEST_HOST, description="That the visitor asked for")
    ] = None,
    eager: Annotated[bool, Query(description="Prefetch the likeliest pages at once")] = False,
) -> Rules:
    """Prefetch rules for browsers: the likeliest next pages from `page`, or for the whole site.

    A browser names the page that it shows in `Referer`, which stands in for `host` and `page`.
    """
    context, (referring_host, shown) = Context.of(request), _referrer(request)
    settings = context.host.settings.warming
    if name is None and len(context.host.sites) > 1 and (host := host or referring_host):
        name = _site_of(host, context)
        if name is None:
            return Rules(hints.speculation_rules([], settings))
    site, candidates = one_site(request, name), []
    if (asked := page or shown) and site.requests is not None:
        is_public = site.requests.stats.pages.is_public
        answer = await context.next_pages.ask(site, ([context.page(asked, site)], 0, CANDIDATES))
        candidates = [c for c in answer.candidates if c.page != answer.page and is_public(c.page)]
    pages = [candidate.page for candidate in candidates]
    if page is None and (record := site.warm()):
        pages += hints.likeliest(record)
    at_once = hints.worth_prefetching(candidates, settings) if eager else []
    return Rules(hints.speculation_rules(pages, settings, at_once))


def _referrer(request: Request) -> tuple[str, str]:
    """Its host and its path; empty if the browser sent none."""
    host, path = split_url(request.headers.get("referer", "")[:LONGEST_PAGE])
    return host, path if host else ""


def _site_of(host: str, context: Context) -> str | None:
    """A site that is logged only with `www.`, or only without, serves both names."""
    bare = host.lower().removeprefix("www.")
    site_of_host = PageClassifier(context.host.settings.input).site_of_host
    names = (site_of_host[one] for one in (host, bare, f"www.{bare}"))
    return next((name for name in names if name in context.host.sites), None)


@router.get("/warming", responses=gives(Report | None))
async def warming(request: Request) -> Reply:
    """What the warmer has done, and whether the cache kept it. Null while warming is off."""
    return Reply(await warming_report(Context.of(request).host))


@router.post("/warming/refill", status_code=202)
async def refill(request: Request) -> dict[str, bool]:
    """Say that the cache has just been emptied. The warmer refills it, within its budget."""
    host = Context.of(request).host
    if host.settings.warming.target is None:
        raise HTTPException(409, "warming is off; set warming.target, or use `pagecast warm --now`")
    try:
        await host.remember(REFILL, msgspec.json.encode(host.now()))
    except PagecastError as error:
        raise HTTPException(503, str(error)) from None
    return {"refilling": True}

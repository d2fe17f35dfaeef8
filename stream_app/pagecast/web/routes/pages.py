"""Questions for the Markov chain: one page, who is where, and the flow between pages."""

from collections.abc import Callable
from typing import Annotated

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request

from pagecast.engine.outputs.causes import causes
from pagecast.engine.stages.requests import RequestForecaster
from pagecast.records.alerts import Client, Referrer
from pagecast.records.visits import Count
from pagecast.web.context import LONGEST_PAGE, Context, Page, SiteName, Top, one_site
from pagecast.web.replies import Reply, gives
from pagecast.web.search import Matches, search
from pagecast.web.site import Feed, Site, last_minute, visitors
from pagecast.web.timeline import Minutes, page_minutes
from pagecast_models.visits.answers import Flow, PageProfile, Sources, Whereabouts

router = APIRouter(prefix="/v1", tags=["pages"])


class Outlook(msgspec.Struct, frozen=True):
    """A page's views over one horizon, and the steps that bring them."""

    horizon_s: int
    views: Count
    sources: Sources | None


class PageDetail(msgspec.Struct, frozen=True):
    site: str
    page: str
    feed: Feed
    forecasts: list[Outlook]
    profile: PageProfile | None
    recent: Minutes
    referrers: list[Referrer]  # who makes up its rise, if it is rising
    clients: list[Client]


class Present(msgspec.Struct, frozen=True):
    """Visitors who are expected to click again, in all and by the page that they are on."""

    total: float
    pages: dict[str, float]


def present_on(stream: RequestForecaster | None, top: int) -> Present:
    return Present(visitors(stream), stream.visits.present(top)) if stream else Present(0, {})


def _detail(site: Site, stream: RequestForecaster, page: str, top: int) -> PageDetail | None:
    forecasts = [
        Outlook(horizon_s, views, stream.visits.sources(page, horizon_s, top))
        for horizon_s in site.host.settings.forecast.horizons_s
        if (views := stream.visits.page(page, horizon_s)) is not None
    ]
    if not forecasts:
        return None
    profile, recent = stream.visits.profile(page, top), page_minutes(stream, page)
    rise = causes(stream.history, last_minute(stream), page)
    return PageDetail(site.name, page, site.feed(stream), forecasts, profile, recent, **vars(rise))


async def _about_a_page(
    request: Request, site: Site, ask: Callable[[RequestForecaster], object]
) -> Reply:
    stream = site.requests
    answer = await Context.of(request).slowly(lambda: ask(stream)) if stream else None
    if answer is None:
        raise HTTPException(404, "this page has not been seen, or not for a long time")
    return Reply(answer)


@router.get("/page", responses=gives(PageDetail))
async def page(request: Request, page: Page, top: Top = 20, name: SiteName = None) -> Reply:
    """One page's forecast, where those views will come from, and its recent views."""
    page = Context.of(request).page(page, site := one_site(request, name))
    return await _about_a_page(request, site, lambda stream: _detail(site, stream, page, top))


@router.get("/pages", responses=gives(Matches))
async def pages(
    request: Request,
    find: Annotated[str, Query(max_length=LONGEST_PAGE, description="Words of a name")] = "",
    skip: Annotated[int, Query(ge=0, description="How many to pass over")] = 0,
    top: Top = 20,
    name: SiteName = None,
) -> Reply:
    """The pages that are known, the most viewed first."""
    context, site = Context.of(request), one_site(request, name)
    text = context.page(find, site) if "/" in find else find
    return Reply(await context.slowly(lambda: search(site.requests, text, skip, top)))


@router.get("/whereabouts", responses=gives(Whereabouts))
async def whereabouts(
    request: Request,
    page: Page,
    after_s: Annotated[float, Query(ge=0, le=3600)] = 60,
    top: Top = 20,
    name: SiteName = None,
) -> Reply:
    """Where a visitor is `after_s` after opening `page`: a row of the chain's P(t)."""
    page = Context.of(request).page(page, site := one_site(request, name))
    return await _about_a_page(
        request, site, lambda stream: stream.visits.transition(page, after_s, top)
    )


@router.get("/present", responses=gives(Present))
async def present(request: Request, top: Top = 20, name: SiteName = None) -> Reply:
    """How many visitors are on the site now, and on which pages."""
    stream = one_site(request, name).requests
    return Reply(await Context.of(request).slowly(lambda: present_on(stream, top)))


@router.get("/flows", responses=gives(list[Flow]))
async def flows(request: Request, top: Top = 20, name: SiteName = None) -> Reply:
    """The busiest steps from one page to another."""
    stream = one_site(request, name).requests
    return Reply(
        await Context.of(request).slowly(lambda: stream.visits.flows(top)) if stream else []
    )

"""The latest records. Without `site`, the lists hold every site's."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from pagecast.records import Accuracy, Alert, NextPage, Traffic, Uploads, UploadsRevision, Visits
from pagecast.records.series import TrafficOutlook, TrafficRevision
from pagecast.web.context import Context, Page, SiteName, Top, one_site, sites
from pagecast.web.replies import Reply, gives

router = APIRouter(prefix="/v1", tags=["forecasts"])


@router.get("/next", responses=gives(NextPage))
async def next_page(
    request: Request,
    page: Page,
    previous: Annotated[
        list[str], Query(max_length=100, description="Earlier pages of the visit, oldest first")
    ] = [],  # noqa: B006 (FastAPI copies it)
    waited_s: Annotated[float, Query(ge=0, le=86_400, description="Time on `page` so far")] = 0,
    top: Top = 10,
    name: SiteName = None,
) -> Reply:
    """Where a visitor on `page` goes next, and when."""
    context = Context.of(request)
    site = one_site(request, name)
    path = [context.page(url, site) for url in (*previous, page)]
    return Reply(await context.next_pages.ask(site, (path, waited_s, top)))


@router.get("/visits", responses=gives(list[Visits]))
async def visits(request: Request, name: SiteName = None) -> Reply:
    """The latest forecast of page views for each horizon."""
    chosen = sites(request, name)
    made = await Context.of(request).slowly(lambda: [site.visits() for site in chosen])
    return Reply([record for records in made for record in records])


@router.get("/traffic", responses=gives(list[Traffic]))
async def traffic(request: Request, name: SiteName = None) -> Reply:
    """The forecast of all requests that was made as this five-minute step began."""
    chosen = sites(request, name)
    made = await Context.of(request).slowly(lambda: [one.written(one.requests) for one in chosen])
    return Reply([record for record in made if record])


@router.get("/traffic/now", responses=gives(list[Traffic | TrafficRevision]))
async def traffic_now(request: Request, name: SiteName = None) -> Reply:
    """The same, as revised in the last minute: the numbers of alerts, metrics and the dashboard."""
    chosen = sites(request, name)
    made = await Context.of(request).slowly(lambda: [one.forecast(one.requests) for one in chosen])
    return Reply([record for record in made if record])


@router.get("/outlook", responses=gives(list[TrafficOutlook]))
async def outlook(request: Request, name: SiteName = None) -> Reply:
    """The week's requests by the hour, with each hour's busiest minute."""
    chosen = sites(request, name)
    weeks = await Context.of(request).slowly(lambda: [site.week() for site in chosen])
    return Reply([week for week in weeks if week])


@router.get("/uploads", responses=gives(list[Uploads | UploadsRevision]))
async def uploads(request: Request, name: SiteName = None) -> Reply:
    """The latest forecast of uploads, then the revision of its first step if there is one."""
    latest = [(site.written(site.uploads), *site.revisions()) for site in sites(request, name)]
    return Reply([record for records in latest for record in records if record])


@router.get("/alerts", responses=gives(list[Alert]))
async def alerts(request: Request, name: SiteName = None) -> Reply:
    """The alerts that are firing."""
    return Reply([alert for site in sites(request, name) for alert in site.firing()])


@router.get("/alerts/history", responses=gives(list[Alert]))
async def alert_history(request: Request, name: SiteName = None) -> Reply:
    """Recent firings and resolutions, oldest first."""
    return Reply([alert for site in sites(request, name) for alert in site.past_alerts()])


@router.get("/accuracy", responses=gives(list[Accuracy]))
async def accuracy(request: Request, name: SiteName = None) -> Reply:
    """How recent forecasts turned out, beside the best simple baseline."""
    return Reply([record for site in sites(request, name) if (record := site.accuracy())])

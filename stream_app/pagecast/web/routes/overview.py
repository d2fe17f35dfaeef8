"""All that the dashboard draws of one site, in one consistent answer."""

from datetime import datetime
from typing import Annotated

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request

from pagecast.records import Alert, Traffic, Uploads, UploadsRevision
from pagecast.records.accuracy import Score
from pagecast.records.visits import Count
from pagecast.web.context import Context, SiteName, one_site
from pagecast.web.replies import Reply, gives
from pagecast.web.rising import ROWS, Trend, trends
from pagecast.web.routes.pages import Present, present_on
from pagecast.web.site import Forecaster, Site
from pagecast.web.timeline import Timeline, counted, series_timeline, views_timeline
from pagecast_models.visits.answers import Flow

router = APIRouter(prefix="/v1", tags=["dashboard"])

USUAL_HORIZON_S = 300
FLOWS = 16
EPISODES = 50


class Episode(msgspec.Struct):
    """An alert from firing to resolution. `alert` is its last word while firing."""

    alert: Alert
    resolved_at: datetime | None = None


class ViewsPanel(msgspec.Struct, frozen=True):
    timeline: Timeline
    forecast: Count
    rising: list[Trend]
    busiest: list[Trend]
    present: Present
    flows: list[Flow]


class SeriesPanel(msgspec.Struct, frozen=True):
    timeline: Timeline
    latest: Traffic | Uploads
    revision: UploadsRevision | None
    so_far: int  # in the step under way


class Overview(msgspec.Struct, frozen=True):
    site: str
    horizon_s: int
    horizons_s: list[int]
    views: ViewsPanel | None
    traffic: SeriesPanel | None
    uploads: SeriesPanel | None
    alerts: list[Episode]  # firing first, then newest first
    scores: list[Score]


def episodes(site: Site) -> list[Episode]:
    found: dict[object, Episode] = {}
    for alert in site.past_alerts() + site.firing():
        episode = found.setdefault((alert.subject, alert.page, alert.since), Episode(alert))
        if alert.status == "resolved":
            episode.resolved_at = alert.time
        else:
            episode.alert = alert
    order = sorted(found.values(), key=lambda e: (not e.resolved_at, e.alert.since), reverse=True)
    return order[:EPISODES]


def _views(site: Site, horizon_s: int) -> ViewsPanel | None:
    if (stream := site.requests) is None:
        return None
    timeline, total = views_timeline(stream, horizon_s), stream.visits.total(horizon_s)
    rising, busiest = trends(stream, horizon_s, live=not site.stale(stream))
    flows = stream.visits.flows(FLOWS)
    return ViewsPanel(timeline, total, rising, busiest, present_on(stream, ROWS), flows)


def _series(site: Site, stream: Forecaster | None) -> SeriesPanel | None:
    if stream is None or (latest := site.series(stream)) is None:
        return None
    issued = int(latest.time.timestamp())
    so_far = counted(stream.history.counts, issued, issued + latest.step_s)
    return SeriesPanel(series_timeline(stream, latest), latest, stream.history.revision, so_far)


def _overview(site: Site, horizon_s: int, horizons_s: list[int]) -> Reply:
    accuracy = site.accuracy()
    panels = _views(site, horizon_s), _series(site, site.requests), _series(site, site.uploads)
    scores = accuracy.scores if accuracy else []
    return Reply(Overview(site.name, horizon_s, horizons_s, *panels, episodes(site), scores))


@router.get("/overview", responses=gives(Overview))
async def overview(
    request: Request,
    horizon_s: Annotated[int | None, Query(description="One of forecast.horizons_s")] = None,
    name: SiteName = None,
) -> Reply:
    """What the dashboard draws. Its shape follows the dashboard and may change."""
    site = one_site(request, name)
    horizons_s = sorted(site.host.settings.forecast.horizons_s)
    chosen = horizon_s or min(horizons_s, key=lambda h: abs(h - USUAL_HORIZON_S))
    if chosen not in horizons_s:
        raise HTTPException(422, f"horizon_s: choose from {horizons_s}")
    return await Context.of(request).slowly(lambda: _overview(site, chosen, horizons_s))

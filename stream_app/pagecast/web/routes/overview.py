"""All that the dashboard draws of one site, in one consistent answer."""

from math import ceil
from typing import Annotated

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request

from pagecast.records.accuracy import Score
from pagecast.records.base import State
from pagecast.records.visits import Count
from pagecast.web.context import Context, SiteName, one_site
from pagecast.web.episodes import Episode, episodes
from pagecast.web.replies import Reply, gives
from pagecast.web.rising import ROWS, Trend, trends
from pagecast.web.routes.pages import Present, present_on
from pagecast.web.site import Forecaster, Site, last_minute
from pagecast.web.timeline import (
    Timeline,
    counted,
    errors_timeline,
    series_timeline,
    views_timeline,
)
from pagecast.web.week import Week, week_ahead
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.half_lives import HALF_LIVES_S, QUARTER
from pagecast_models.visits.answers import Flow

router = APIRouter(prefix="/v1", tags=["dashboard"])

USUAL_HORIZON_S = 300
FLOWS = 16


class ViewsPanel(msgspec.Struct, frozen=True):
    timeline: Timeline
    forecast: Count
    last: int  # in the horizon just ended
    rising: list[Trend]
    busiest: list[Trend]
    present: Present
    flows: list[Flow]
    flows_half_life_s: int = int(HALF_LIVES_S[QUARTER])


class SeriesPanel(msgspec.Struct, frozen=True):
    """`forecast` is of the step from `start`: the next five minutes, or the hour under way."""

    timeline: Timeline
    state: State
    start: int
    forecast: Count
    threshold: float
    capacity: float | None  # like the threshold, for a step
    last: int  # in the step before `start`
    so_far: int  # since `start`


class Overview(msgspec.Struct, frozen=True):
    site: str
    horizon_s: int
    horizons_s: list[int]
    views: ViewsPanel | None
    traffic: SeriesPanel | None
    uploads: SeriesPanel | None
    errors: Timeline | None
    week: Week | None
    alerts: list[Episode]
    scores: list[Score]


def _views(site: Site, horizon_s: int) -> ViewsPanel | None:
    if (stream := site.requests) is None or not stream.stats.windows:
        return None
    total, now = stream.visits.total(horizon_s), last_minute(stream)
    return ViewsPanel(
        views_timeline(stream, horizon_s, total),
        total,
        counted(stream.history.totals, now - horizon_s, now),
        *trends(stream, horizon_s, live=not site.stale(stream)),
        present_on(stream, ROWS),
        stream.visits.flows(FLOWS),
    )


def _series(site: Site, stream: Forecaster | None) -> SeriesPanel | None:
    if stream is None or (forecast := site.forecast(stream)) is None:
        return None
    start, step, counts = int(forecast.time.timestamp()), forecast.steps[0], stream.history.counts
    limits = site.host.settings.alerts.traffic
    per_minute = limits.capacity if stream is site.requests else None
    return SeriesPanel(
        series_timeline(stream, forecast),
        forecast.state,
        start,
        Count(step.mean, int(step.low), ceil(step.high)),
        forecast.spike_threshold,
        per_minute and per_minute * forecast.step_s / WINDOW_S,
        counted(counts, start - forecast.step_s, start),
        counted(counts, start, start + forecast.step_s),
    )


def _overview(site: Site, horizon_s: int, horizons_s: list[int]) -> Overview:
    accuracy = site.accuracy()
    return Overview(
        site.name,
        horizon_s,
        horizons_s,
        _views(site, horizon_s),
        _series(site, site.requests),
        _series(site, site.uploads),
        errors_timeline(site.requests) if site.requests else None,
        week_ahead(site),
        episodes(site),
        accuracy.scores if accuracy else [],
    )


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
    return await Context.of(request).slowly(lambda: Reply(_overview(site, chosen, horizons_s)))

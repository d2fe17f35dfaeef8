"""Is one page about to spike, by more than is ordinary for the site?"""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

import numpy as np

from pagecast.engine.alerts.assessment import Assessment, Verdict, spike_verdict
from pagecast.engine.alerts.ledger import Ledger
from pagecast.engine.alerts.traffic import FALLING
from pagecast.engine.outputs.protocol import Span
from pagecast.engine.outputs.visits import VisitForecaster
from pagecast.records import Alert
from pagecast.records.alerts import Source
from pagecast.settings import Settings
from pagecast.settings.alerts import AlertsSettings, PageLimits
from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.keys import largest
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats import rises
from pagecast_models.stats.site import SiteStats
from pagecast_models.stats.trails import page_id

MINUTES = 5  # an alert's window
HORIZON_S = MINUTES * WINDOW_S
ABOVE_ORDINARY = 1.5  # a spike is this many times what the site's rising pages ordinarily get
NEAR = 0.4  # of its threshold: a page is assessed if its last minute came to this
CANDIDATES = 5  # and is one of so many that came nearest
CLOSE = 0.7  # of its threshold: below this, only a page that is growing is assessed
NOISE = 3  # standard deviations above the usual, up to which a minute is unremarkable
WILD = 2  # times that level: such a minute after an unremarkable one may be a blip
# While the site or another page is alerted, a page is news only if it has this share of all views,
# or, if the site is not alerted and few pages are, if most of its readers come from outside.
DOMINANT, FEW = 0.3, 3
AGAIN = 2  # times the threshold of its last alert: a rise that goes on is then alerted again
SOURCES, LEAST_SOURCE = 3, 0.05  # the most pages that are named, and the least share


def is_near(span: Span, settings: Settings) -> bool:
    return span.busiest >= NEAR * settings.alerts.page.threshold(0)


def assess(span: Span, alerts: Ledger, settings: Settings) -> Iterator[Assessment]:
    stats, visits = span.stats, span.visits
    if span.in_outage or visits is None or stats.windows < rises.LEARNING:
        return
    for alert in alerts.firing:
        if alert.page is not None and len(at := _position(stats, alert.page)):
            yield _assess(visits, at, settings.alerts, alert)
    for at in _candidates(stats, settings.alerts.page):
        page = stats.pages.names[at[0]]
        if alerts.find("page", page):
            continue
        found = _assess(visits, at, settings.alerts)
        if found.verdict >= Verdict.PREDICTED:
            found = replace(found, sources=_sources(visits, page))
            if _is_news(found, alerts, stats) and not _is_repeat(found, at, alerts, stats):
                yield found


def _position(stats: SiteStats, page: str) -> Ints:
    return stats.pages.find(np.array([page_id(page)], np.uint64))[0]


def _thresholds(stats: SiteStats, usual: Floats, site: Floats, limits: PageLimits) -> Floats:
    """In views a minute, from the usual rates of some pages and of the site."""
    ordinary = stats.rises.ordinary(stats.windows) * site
    ordinary = ABOVE_ORDINARY * ordinary + np.sqrt(ordinary)  # with room for a count's noise
    unusual = np.maximum(np.maximum(limits.rise * usual, ordinary), limits.floor)
    return np.minimum(unusual, limits.capacity or np.inf)


def _unremarkable(usual: Floats) -> Floats:
    highest: Floats = usual + NOISE * np.sqrt(usual + 1)
    return highest


def _candidates(stats: SiteStats, limits: PageLimits) -> Ints:
    """The positions of the pages that may fire, as [candidate, 1], the likeliest first."""
    last = stats.recent.minutes[-1] if len(stats.recent) >= MINUTES else None
    if last is None or not (busy := last.views >= NEAR * limits.threshold(0)).any():
        return np.zeros((0, 1), np.int64)
    at, known = stats.pages.find(last.pages[busy])
    views, usual = last.views[busy][known], stats.rises.usual(stats, at)
    nearness = views / _thresholds(stats, usual.page, usual.site, limits)
    before, calm = stats.recent.views(stats.pages.ids[at])[:, :-1], _unremarkable(usual.page)
    nearness *= (nearness >= CLOSE) | (views > _unremarkable(before.mean(axis=1)))
    nearness *= (before[:, -1] > calm) | (views <= WILD * calm)  # one wild minute is no spike
    nearest = largest(nearness, CANDIDATES)
    return at[nearest[nearness[nearest] >= NEAR], None]


def _assess(
    visits: VisitForecaster, at: Ints, settings: AlertsSettings, firing: Alert | None = None
) -> Assessment:
    """The forecast and its range are those of the `visits` record."""
    stats, page = visits.stats, visits.stats.pages.names[at[0]]
    usual, site, _ = stats.rises.usual(stats, at)
    if firing and stats.time - firing.since.timestamp() < rises.NEW_NORMAL_AFTER * WINDOW_S:
        usual = np.array([firing.usual / MINUTES])
    threshold = MINUTES * _thresholds(stats, usual, site, settings.page).item()
    minutes, count = stats.recent.views(stats.pages.ids[at])[0], visits.page(page, HORIZON_S)
    assert count is not None
    current = MINUTES * float(minutes[-2:].mean())
    probability = visits.chance_above(at, HORIZON_S, threshold)
    return Assessment(
        verdict=spike_verdict(threshold, current, count.mean, probability, settings.recover),
        page=page,
        window_s=HORIZON_S,
        usual=MINUTES * usual.item(),
        threshold=threshold,
        seen=float(minutes[-MINUTES:].sum()),
        current=current,
        forecast=count.mean,
        low=count.low,
        high=count.high,
        probability=probability,
        in_s=_crossing_s(current, count.mean, threshold),
        falling=firing is not None and max(current, count.mean) < FALLING * firing.peak,
    )


def _crossing_s(current: float, forecast: float, threshold: float) -> int:
    """Seconds until the threshold is passed, if linear growth averages to the forecast."""
    share = (threshold - current) / max(2 * (forecast - current), 1)
    return WINDOW_S * min(max(ceil(MINUTES * share), 1), MINUTES)


def _is_news(found: Assessment, alerts: Ledger, stats: SiteStats) -> bool:
    """One surge is one alert, though its readers go on to other pages."""
    others = sum(alert.subject == "page" for alert in alerts.firing)
    of_site = alerts.find("traffic") is not None
    outside = any(source.page is None and source.share > 0.5 for source in found.sources)
    if not of_site and (not others or (outside and others < FEW)):
        return True
    return bool(found.current >= DOMINANT * MINUTES * stats.recent.totals()[-2:].mean())


def _is_repeat(found: Assessment, at: Ints, alerts: Ledger, stats: SiteStats) -> bool:
    """Whether this rise has been alerted before, at much the same level."""
    began = stats.time - WINDOW_S * stats.rises.lasted(stats.pages.ids[at], stats.windows)
    return any(
        alert.page == found.page
        and alert.time.timestamp() > began
        and found.current < AGAIN * alert.threshold
        for alert in alerts.resolved
    )


def _sources(visits: VisitForecaster, page: str) -> list[Source]:
    found = visits.sources(page, HORIZON_S, top=SOURCES)
    assert found is not None
    total = found.arrivals + sum(found.pages.values()) + found.elsewhere
    views = sorted([(None, found.arrivals), *found.pages.items()], key=lambda pair: -pair[1])
    return [
        Source(page, round(part / total, 2)) for page, part in views if part > LEAST_SOURCE * total
    ]

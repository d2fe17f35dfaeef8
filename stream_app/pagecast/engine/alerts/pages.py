"""Is one page about to spike?"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from pagecast.engine.alerts.assessment import Assessment, Verdict
from pagecast.engine.alerts.rates import assess_rate
from pagecast.engine.messages import Window
from pagecast.engine.outputs.protocol import Span
from pagecast.records.alerts import Source
from pagecast.settings import Settings
from pagecast.settings.alerts import AlertsSettings, SpikeLimits
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.trails import page_id
from pagecast_models.surge.shapes import PAST
from pagecast_models.surge.usual_pages import UsualPages

if TYPE_CHECKING:
    from pagecast.engine.alerts.alerter import Alerter

LEARNING_MINUTES = 2 * PAST
CANDIDATES = 5
# In a surge of the site, or of several pages, one more needs this share of all views to alert.
DOMINANT, SEVERAL = 0.3, 3


def assess(span: Span, alerts: "Alerter", settings: Settings) -> Iterator[Assessment]:
    if span.in_outage:
        return
    watch = alerts.pages
    watch.observe(span.window)
    for alert in alerts.firing:
        if alert.page is not None:
            yield watch.assess(span.end, alert.page, settings.alerts)
    for page in watch.rising(span.window, settings.alerts.page) if span.window else ():
        found = watch.assess(span.end, page, settings.alerts)
        if found.verdict >= Verdict.PREDICTED and _is_news(found, alerts):
            yield replace(found, sources=_sources(span, page, found.window_s))


def _is_news(found: Assessment, alerts: "Alerter") -> bool:
    if alerts.find("page", found.page):
        return False
    site_views = alerts.pages.usual.totals[-2:].mean() * found.window_s / WINDOW_S
    surge = alerts.find("traffic") or len(alerts.open) >= SEVERAL
    return not surge or bool(found.current >= DOMINANT * site_views)


def _sources(span: Span, page: str, window_s: int) -> list[Source]:
    found = span.visits.sources(page, window_s, top=3) if span.visits else None
    if found is None:
        return []
    total = found.arrivals + sum(found.pages.values()) + found.elsewhere
    views = sorted([(None, found.arrivals), *found.pages.items()], key=lambda pair: -pair[1])
    return [Source(page, round(part / total, 2)) for page, part in views if part > total / 20]


@dataclass
class PageWatch:
    usual: UsualPages = field(default_factory=UsualPages)

    def observe(self, window: Window | None) -> None:
        if window is None:
            self.usual.learn(np.zeros(0, np.uint64), np.zeros(0, np.int64))
        else:
            self.usual.learn(window.tally.pages, window.tally.views)

    def rising(self, window: Window, rule: SpikeLimits) -> Iterator[str]:
        """The few pages that are furthest above their usual, largest first."""
        if self.usual.minutes < LEARNING_MINUTES:
            return
        rows = self.usual.rows
        now = (rows.recent[:, -2] + rows.recent[:, -1]) / 2
        site = self.usual.totals[:-2].sum() / (PAST - 2)
        expected = rows.views / np.maximum(rows.exposure, 1) * site
        pressure = now / np.minimum(
            np.maximum(rule.floor, rule.rise * expected), rule.capacity or np.inf
        )
        near = ((pressure > 0.3) & (rows.recent[:, -1] > 0)).nonzero()[0]
        for row in near[(-pressure[near]).argsort(kind="stable")[:CANDIDATES]].tolist():
            yield window.names[int(rows.page[row])]

    def assess(self, time: int, page: str, settings: AlertsSettings) -> Assessment:
        rows = self.usual.rows
        found = (rows.page == np.uint64(page_id(page))).nonzero()[0]
        counts = rows.recent[found[0]] if len(found) else np.zeros(PAST)
        usual = self.usual.usual(int(found[0])) if len(found) else 0
        dispersion, threshold = self.usual.dispersion.value, settings.page.threshold(usual)
        rate = assess_rate(time, counts, dispersion, usual, threshold, settings.recover)
        return replace(rate, page=page)

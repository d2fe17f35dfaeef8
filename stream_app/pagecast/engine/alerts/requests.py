"""Alerts that follow from a site's requests: its pages, its traffic and its feed."""

from dataclasses import dataclass, field, replace

from pagecast.engine.alerts.ledger import Ledger, Outlook, key
from pagecast.engine.alerts.pages import PageWatch
from pagecast.engine.alerts.traffic import TrafficWatch
from pagecast.engine.outputs.protocol import Span
from pagecast.engine.outputs.visits import VisitForecaster
from pagecast.records import Alert, Record
from pagecast.records.alerts import Source
from pagecast.settings import Settings
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.outage import OutageDetector

CALM_S, TRAFFIC_CALM_S = 300, 900
# In a surge of the site, or of several pages, one more needs this share of all views to alert.
DOMINANT, SEVERAL = 0.3, 3
ESTABLISHED = 120  # windows with requests; a host with fewer may be a scanner's invention


@dataclass
class RequestAlerts(Ledger):
    traffic: TrafficWatch = field(default_factory=TrafficWatch)
    pages: PageWatch = field(default_factory=PageWatch)
    busy_windows: int = 0

    def is_needed(self, settings: Settings) -> bool:
        return "alert" in settings.forecast.emit

    def advance(self, span: Span, settings: Settings) -> list[Record]:
        assert span.visits is not None
        return [*self._judge_minute(span, span.visits, settings)]

    def _judge_minute(
        self, span: Span, visits: VisitForecaster, all_settings: Settings
    ) -> list[Alert]:
        site, end, window, outage = span.site, span.end, span.window, span.outage
        requests = sum(span.counts.events.values())
        self.busy_windows += requests > 0
        alerts, settings = self.feed(site, end, outage, all_settings), all_settings.alerts
        traffic = self.traffic.observe(end - WINDOW_S, requests, outage.ongoing, settings.traffic)
        if traffic is not None:
            alerts += self.judge(site, end, traffic, settings.recover, TRAFFIC_CALM_S)

        if not outage.ongoing:
            self.pages.observe(window)
        for alert in self.firing:
            if alert.page is not None:
                outlook = self.pages.outlook(alert.page, settings.page)
                if outage.ongoing:
                    outlook = replace(outlook, current=0, forecast=0, probability=0)
                alerts += self.review(end, outlook, settings.recover, CALM_S)
        for outlook in self.pages.rising(window, settings.page) if window and requests else ():
            if outlook.alarming and self._is_news(outlook):
                alerts.append(self.fire(site, end, outlook, _sources(outlook, visits)))
        return alerts

    def _is_news(self, outlook: Outlook) -> bool:
        if key("page", outlook.page) in self.open:
            return False
        site_views = self.pages.usual.totals[-2:].mean() * outlook.window_s / WINDOW_S
        surge = key("traffic") in self.open or len(self.open) >= SEVERAL
        return not surge or bool(outlook.current >= DOMINANT * site_views)

    @property
    def feed_is_dead(self) -> bool:
        return key("feed") in self.open

    def feed(self, site: str, end: int, outage: OutageDetector, settings: Settings) -> list[Alert]:
        """A dead feed ends the other alerts, which nothing can confirm any more."""
        if self.feed_is_dead and end <= self.open[key("feed")].alert.since.timestamp():
            return []  # it fired by the wall clock, and the windows have not come that far
        silent_s = 0 if outage.silent_since is None else end - outage.silent_since
        named = site == settings.input.site or site in settings.input.named_sites
        dead = outage.ongoing and silent_s >= settings.alerts.feed_after_s
        dead = dead and (named or self.busy_windows >= ESTABLISHED)
        calm = [Outlook(a.subject, a.page, a.window_s, a.usual, 1, 0, 0, 0) for a in self.firing]
        ended = [self.review(end, one, 1, 0)[0] for one in calm if dead and one.subject != "feed"]
        usual = outage.rate * CALM_S / WINDOW_S
        outlook = Outlook("feed", None, CALM_S, usual, 1, dead, 0, dead)
        return ended + self.judge(site, end, outlook, 1, 0)


def _sources(outlook: Outlook, visits: VisitForecaster) -> list[Source]:
    found = visits.sources(outlook.page or "", outlook.window_s, top=3)
    if found is None:
        return []
    total = found.arrivals + sum(found.pages.values()) + found.elsewhere
    views = sorted([(None, found.arrivals), *found.pages.items()], key=lambda pair: -pair[1])
    return [Source(page, round(part / total, 2)) for page, part in views if part > total / 20]

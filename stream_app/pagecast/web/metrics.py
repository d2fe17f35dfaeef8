"""Prometheus metrics, read from the host at each scrape."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from typing import get_args

from prometheus_client.metrics_core import Metric

from pagecast.engine.stages.requests import RequestForecaster
from pagecast.host import Host
from pagecast.records.alerts import Phase, Subject
from pagecast.records.base import State, moment
from pagecast.records.series import Step
from pagecast.records.visits import Count
from pagecast.warming.report import Report, Verdict
from pagecast.web.site import Forecaster, Site, last_minute, visitors
from pagecast.web.timeline import counted

PREFIX = "pagecast_"
HELP = {
    "ready": "1 once the state is loaded and the input can be reached",
    "caught_up": "1 if the input held nothing more when it was last read",
    "input_backlog": "Unread input: bytes of files, or Kafka records",
    "lines_read_total": "Lines read",
    "lines_skipped_total": "Lines that are no page view or upload, by reason",
    "learned_through_timestamp_seconds": "Every event before this time has been learned",
    "last_event_timestamp_seconds": "The end of the last minute with an event",
    "forecast_state": "1 for the state that the forecasts are in",
    "forecast_views": "Page views forecast for the coming horizon",
    "forecast_page_views": "Views forecast for each of the busiest pages",
    "observed_views": "Page views in the horizon just ended",
    "forecast_events": "Requests forecast for the next five minutes, or uploads for this hour",
    "observed_events": "Requests in the last five minutes, or uploads in the last whole hour",
    "spike_threshold_events": "A step with more requests or uploads than this is a spike",
    "spike_probability": "The chance that the step that is forecast is a spike",
    "planned_requests_per_second": "What to have capacity for, once what is ordered now starts",
    "planned_replicas": "That rate over scaling.replica_capacity, rounded up",
    "visitors": "Visitors who are expected to click again",
    "alerts_firing": "Alerts that are firing",
    "forecast_error": "The recent error of a forecast",
    "baseline_error": "The recent error of the best simple baseline",
    "interval_coverage_ratio": "The share of recent outcomes inside the 90% interval",
    "warming_verdict": "1 for the warmer's verdict on its own work",
    "warming_requests_total": "Pages fetched by the warmer, by outcome",
    "warming_dropped_total": "Pages that were outdated before their turn to be warmed",
    "warming_checks_total": "Second requests for a warmed page, by what they found",
    "warming_misses_spared": "Visitors' misses that warming spared, less those that it caused",
    "warming_renders_added": "Renders that warming added at the origin, less those that it saved",
    "warming_unwarmed_misses_total": "The misses that visitors would have had with no warming",
    "warming_unwarmed_renders_total": "The renders that there would have been with no warming",
    "warming_lifetime_seconds": "How long the cache is taken to keep a page",
    "warming_stale_seconds": "How much longer it is taken to serve a stale one",
    "warming_refills_total": "Refills of an emptied cache",
    "warming_probes_total": "Requests that were made to learn how the cache behaves",
}

Sample = tuple[str, dict[str, str], float]


@dataclass(eq=False)
class Collector:
    host: Host
    warming: Report | None

    def collect(self) -> list[Metric]:
        families = {}
        for name, text in HELP.items():
            kind = "counter" if name.endswith("_total") else "gauge"
            families[name] = Metric(PREFIX + name.removesuffix("_total"), text, kind)
        for name, labels, value in self._samples():
            families[name].add_sample(PREFIX + name, labels, float(value))
        return list(families.values())

    def _samples(self) -> Iterator[Sample]:
        status = self.host.status
        yield "ready", {}, status.ready
        yield "caught_up", {}, status.caught_up
        yield "input_backlog", {}, status.lag
        yield "lines_read_total", {}, status.lines.read
        for reason, lines in list(status.lines.skipped.items()):
            yield "lines_skipped_total", {"reason": reason}, lines
        for site in Site.every(self.host):
            for name, labels, value in _site(site):
                yield name, {"site": site.name, **labels}, value
        if self.warming is not None:
            yield from _warming(self.warming)


def _site(site: Site) -> Iterator[Sample]:
    for kind, stream in site.streams.items():
        for name, labels, value in _stream(site, stream):
            yield name, {"stream": kind, **labels}, value
    if site.requests is not None and not site.stale(site.requests):
        yield from _views(site, site.requests)
    if (rate := site.rate_to_plan()) is not None:
        scaling = site.host.settings.scaling
        labels = {"startup_seconds": str(scaling.startup_s)}
        yield "planned_requests_per_second", labels, rate
        if scaling.replica_capacity:
            yield "planned_replicas", labels, ceil(rate / scaling.replica_capacity)
    firing = [(alert.subject, alert.phase) for alert in site.firing()]
    for subject in get_args(Subject):
        for phase in get_args(Phase):
            labels = {"subject": subject, "phase": phase}
            yield "alerts_firing", labels, firing.count((subject, phase))
    for score in accuracy.scores if (accuracy := site.accuracy()) else []:
        labels = {"forecast": score.forecast, "horizon_seconds": str(score.horizon_s)}
        yield "forecast_error", labels, score.error
        yield "baseline_error", labels, score.baseline_error
        yield "interval_coverage_ratio", labels, score.coverage


def _stream(site: Site, stream: Forecaster) -> Iterator[Sample]:
    """Stale forecasts are left out, so that nothing scales down on a dead feed."""
    current = "stale" if site.stale(stream) else site.feed(stream).state
    for state in get_args(State):
        yield "forecast_state", {"state": state}, state == current
    yield "learned_through_timestamp_seconds", {}, stream.time
    if stream.history.heard_until:
        yield "last_event_timestamp_seconds", {}, stream.history.heard_until
    if current != "stale" and (latest := site.forecast(stream)):
        yield from _bounds("forecast_events", {}, latest.steps[0])
        yield "spike_threshold_events", {}, latest.spike_threshold
        yield "spike_probability", {}, latest.steps[0].spike_probability
        issued = int(latest.time.timestamp())
        yield "observed_events", {}, counted(stream.history.counts, issued - latest.step_s, issued)


def _views(site: Site, stream: RequestForecaster) -> Iterator[Sample]:
    yield "visitors", {}, visitors(stream)
    settings, now, views = site.host.settings, last_minute(stream), stream.history.totals
    if not stream.visits.is_needed(settings):
        return
    horizons_s, top = settings.forecast.horizons_s, settings.web.metric_pages
    records = stream.history.visits
    written = [record.horizon_s for record in records if record.time == moment(now)]
    if top > settings.forecast.top or written != list(horizons_s):
        records = stream.visits.records(site.name, horizons_s, top)
    for record in records:
        labels = {"horizon_seconds": str(record.horizon_s)}
        yield from _bounds("forecast_views", labels, record.total)
        yield "observed_views", labels, counted(views, now - record.horizon_s, now)
        for row in record.pages[:top]:
            yield "forecast_page_views", {**labels, "page": row.page}, row.mean


def _bounds(name: str, labels: dict[str, str], count: Count | Step) -> Iterator[Sample]:
    for bound in "mean", "low", "high":
        yield name, {**labels, "bound": bound}, getattr(count, bound)


def _warming(report: Report) -> Iterator[Sample]:
    for verdict in get_args(Verdict):
        yield "warming_verdict", {"verdict": verdict}, verdict == report.verdict
    for outcome, requests in report.requests.items():
        yield "warming_requests_total", {"outcome": outcome}, requests
    yield "warming_dropped_total", {}, report.dropped
    yield "warming_checks_total", {"result": "hit"}, report.checks_hit
    yield "warming_checks_total", {"result": "miss"}, report.checks_missed
    yield "warming_misses_spared", {}, report.misses_spared
    yield "warming_renders_added", {}, report.renders_added
    yield "warming_unwarmed_misses_total", {}, report.unwarmed_misses
    yield "warming_unwarmed_renders_total", {}, report.unwarmed_renders
    yield "warming_lifetime_seconds", {}, report.lifetime_s
    yield "warming_stale_seconds", {}, report.stale_s
    yield "warming_refills_total", {}, report.refills
    yield "warming_probes_total", {}, report.probes

"""Carry the counts over when the settings give pages or sites new names.

Otherwise a new template would look like a page that has risen from nothing, and a merged host like
a dead feed beside a surge. The models are made anew on the merged counts.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from pagecast.engine.alerts.ledger import OpenAlert
from pagecast.engine.messages import Rows, Stream, Tally
from pagecast.engine.outputs.accuracy import Scorer
from pagecast.engine.outputs.history import History, WindowViews
from pagecast.engine.outputs.series import Series
from pagecast.engine.pipeline import Pipeline
from pagecast.engine.stages.aliases import Aliases
from pagecast.engine.stages.forecaster import Forecaster
from pagecast.engine.stages.requests import RequestForecaster
from pagecast.engine.stages.router import Router
from pagecast.engine.stages.tracker import Tracker
from pagecast.ingest.classify.pages import PageClassifier
from pagecast.settings import Settings, changed
from pagecast.state.reshard import join_streams
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.merging import merged_stats, summed_history
from pagecast_models.stats.site import SiteStats
from pagecast_models.stats.tally import NO_VIEWS

log = logging.getLogger(__name__)

T = TypeVar("T")


def regroup(pipeline: Pipeline, settings: Settings) -> None:
    regroup_sites([pipeline.router], pipeline.tracker, pipeline.forecaster, settings)
    regroup_pages(pipeline.tracker, settings)
    regroup_pages(pipeline.forecaster, settings)


def regroup_pages(state: Tracker | Forecaster, settings: Settings) -> None:
    """Give each known page the name that a request for it would get now."""
    page = PageClassifier(settings.input).page

    def changes(names: Iterable[str]) -> dict[str, str]:
        return {old: new for old in names if (new := page[old]) and new != old}

    if isinstance(state, Tracker):
        for waiting in state.streams.values():
            waiting.announced = [(time, page[old] or old) for time, old in waiting.announced]
            if renamed := changes(waiting.names.values()):
                aliases = Aliases.of(renamed, 0)
                waiting.names |= aliases.names
                waiting.waiting = [replace(r, page=aliases.ids(r.page)) for r in waiting.waiting]
        return
    for site, stream in list(state.requests.items()):
        stream.announced = [page[old] or old for old in stream.announced]
        if renamed := changes(stream.stats.pages.names):
            log.info("%s: %d pages now count as %d.", site, len(renamed), len({*renamed.values()}))
            state.requests[site] = _renamed(stream, renamed, settings)


def _renamed(
    old: RequestForecaster, names: dict[str, str], settings: Settings
) -> RequestForecaster:
    stream = _rebuilt(old, merged_stats([old.stats], lambda name: names.get(name, name)))
    stream.aliases = Aliases.of(names, old.time + settings.forecast.session_timeout_s + WINDOW_S)
    for start, views in stream.history.views.items():
        none = replace(views, total=0, pages=views.pages[:0], views=views.views[:0])
        new = none.plus(stream.aliases.ids(views.pages), views.views)
        stream.history.views[start] = replace(new, total=views.total)
    return stream


def _rebuilt(old: RequestForecaster, stats: SiteStats) -> RequestForecaster:
    """With new page models. The ranker knows no page by name, so it stays."""
    blank = RequestForecaster(old.site)
    models = {name: getattr(blank, name) for name in ("visits", "next_pages", "warm", "scorer")}
    new = replace(old, stats=stats, **models)
    new.next_pages.rebuild()
    new.next_pages.model.ranker = old.next_pages.model.ranker
    return new


def renamed_sites(routers: Iterable[Router], settings: Settings) -> dict[str, str]:
    """The known sites that the settings now count as another."""
    site = PageClassifier(settings.input).site
    known = {name for router in routers for name in router.sites.known}
    known -= settings.input.named_sites
    return {name: site[name] for name in sorted(known) if site[name] != name}


def regroup_sites(
    routers: Sequence[Router], tracker: Tracker, forecaster: Forecaster, settings: Settings
) -> None:
    """Merge the sites that now have one name. No message may be under way."""
    if not (renamed := renamed_sites(routers, settings)):
        return
    log.info("Merging %s.", ", ".join(f"{old} into {new}" for old, new in renamed.items()))
    groups = defaultdict(list)
    for stream in dict.fromkeys([*tracker.streams, *(s for one in routers for s in one.checks)]):
        groups[Stream(renamed.get(stream.site, stream.site), stream.kind)].append(stream)
    for target, streams in groups.items():
        if streams != [target]:
            _merge_streams(target, streams, tracker, forecaster, settings)
            for router in routers:
                _merge_clocks(target, streams, router)
    for router in routers:
        router.sites.known = {renamed.get(name, name) for name in router.sites.known}


def _merge_clocks(target: Stream, streams: list[Stream], router: Router) -> None:
    held = [rows for s in streams if (one := router.checks.get(s)) and (rows := one.held)]
    _keep_furthest(router.checks, target, streams, lambda check: check.clock)
    _keep_furthest(router.counted_through, target, streams, float)
    if held:
        router.checks[target].held = Rows.concat(held)


def _merge_streams(
    target: Stream,
    streams: list[Stream],
    tracker: Tracker,
    forecaster: Forecaster,
    settings: Settings,
) -> None:
    if not (streams := [stream for stream in streams if stream in tracker.streams]):
        return
    by_site: dict[str, Any] = getattr(forecaster, target.kind)
    firing = {}
    for stream in streams:
        if stream.site in by_site:
            firing[stream.site], by_site[stream.site].alerts.open = (
                by_site[stream.site].alerts.open,
                {},
            )

    through = max(tracker.streams[stream].through for stream in streams)
    muted = changed(settings, "forecast", emit=frozenset())
    for stream in streams:
        if tracker.streams[stream].through < through:
            tally = tracker.streams[stream].close(Tally(stream, 0, through, live=False), muted)
            forecaster.handle(tally, muted)
    tracker.streams[target] = join_streams([tracker.streams.pop(stream) for stream in streams])
    _keep_furthest(tracker.watermarks, target, streams, lambda watermark: watermark.latest)
    _keep_furthest(tracker.told, target, streams, float)
    _keep_furthest(forecaster.mergers, target, streams, lambda one: max(one.through.values()))

    if parts := [by_site.pop(stream.site) for stream in streams if stream.site in by_site]:
        by_site[target.site] = whole = _merged(target.site, parts)
        whole.alerts.open = firing.pop(target.site, {})
        for site, alerts in firing.items():  # these have expired, and are resolved under its name
            whole.alerts.open |= {f"{site} {k}": OpenAlert(v.alert, 0) for k, v in alerts.items()}


def _merged(site: str, parts: list[Any]) -> Any:
    """Of some sites' forecasters of one kind. What cannot be added is the busiest one's."""
    parts.sort(key=lambda part: (-part.time, -sum(part.history.counts.values())))
    whole = replace(
        parts[0],
        site=site,
        all_series={n: _series([one.all_series[n] for one in parts]) for n in parts[0].all_series},
        history=_charts([part.history for part in parts]),
        scorer=Scorer(),
    )
    if isinstance(whole, RequestForecaster):
        whole.heard_at = max(part.heard_at for part in parts)
        for part in parts:  # an outage ages nothing, unless another host was heard meanwhile
            if part.stats.in_outage:
                part.stats.time = parts[0].stats.time
                part.stats.silent = (whole.heard_at - part.heard_at) // WINDOW_S
        whole = _rebuilt(whole, merged_stats([part.stats for part in parts], str))
        whole.announced = [page for part in parts for page in part.announced]
        whole.late = [amendment for part in parts for amendment in part.late]
        if live := [part.outage for part in parts if not part.outage.ongoing]:
            rate, noise = sum(one.rate for one in live), sum(one.noise for one in live)
            whole.outage = replace(live[0], rate=rate, noise=noise)
    return whole


def _series(parts: list[Series]) -> Series:
    updates = sum((Counter(part.updates) for part in parts), Counter[int]())
    history = summed_history([part.history for part in parts])
    return Series(parts[0].name, history, max(part.dormant_at for part in parts), dict(updates))


def _charts(parts: list[History]) -> History:
    """Without the forecasts, which were of one part."""
    whole = History(
        began_at=min((part.began_at for part in parts if part.began_at), default=0),
        heard_until=max(part.heard_until for part in parts),
        trimmed_at=parts[0].trimmed_at,
        series_span_s=parts[0].series_span_s,
        counts=dict(sorted(sum((Counter(part.counts) for part in parts), Counter[int]()).items())),
        outages=parts[0].outages,
        alerts=sorted((alert for part in parts for alert in part.alerts), key=lambda one: one.time),
    )
    for start in sorted({start for part in parts for start in part.views}):
        found = [part.views[start] for part in parts if start in part.views]
        pages, views = (
            np.concatenate([getattr(one, n) for one in found]) for n in ("pages", "views")
        )
        listed = WindowViews.of(NO_VIEWS.pages, NO_VIEWS.views).plus(pages, views)
        listed.others_at_most += sum(one.others_at_most for one in found)
        whole.views[start] = replace(listed, total=sum(one.total for one in found))
    return whole


def _keep_furthest(
    table: dict[Stream, T], target: Stream, streams: list[Stream], time: Callable[[T], float]
) -> None:
    if found := [table.pop(stream) for stream in streams if stream in table]:
        table[target] = max(found, key=time)

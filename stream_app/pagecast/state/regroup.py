"""Carry the counts over when the settings give pages or sites new names.

Otherwise a new template would look like a page that has risen from nothing, and a merged host like
a dead feed beside a surge. The models are made anew on the merged counts.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from pagecast.engine.alerts.ledger import OpenAlert
from pagecast.engine.messages import Rows, Stream, Tally
from pagecast.engine.pipeline import Pipeline
from pagecast.engine.stages.aliases import Aliases
from pagecast.engine.stages.forecaster import Forecaster
from pagecast.engine.stages.router import Router
from pagecast.engine.stages.tracker import Tracker
from pagecast.ingest.classify.pages import PageClassifier
from pagecast.settings import Settings, changed
from pagecast.state.merging import merged_sites, with_pages_renamed
from pagecast.state.reshard import join_streams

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
            state.requests[site] = with_pages_renamed(stream, renamed, settings)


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
        by_site[target.site] = whole = merged_sites(target.site, parts)
        whole.alerts.open = firing.pop(target.site, {})
        for site, alerts in firing.items():  # these have expired, and are resolved under its name
            whole.alerts.open |= {f"{site} {k}": OpenAlert(v.alert, 0) for k, v in alerts.items()}


def _keep_furthest(
    table: dict[Stream, T], target: Stream, streams: list[Stream], time: Callable[[T], float]
) -> None:
    if found := [table.pop(stream) for stream in streams if stream in table]:
        table[target] = max(found, key=time)

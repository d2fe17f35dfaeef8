"""One stream's forecaster with its pages merged, or several sites' merged into one."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from pagecast.engine.outputs.accuracy import Scorer
from pagecast.engine.outputs.history import History, WindowViews
from pagecast.engine.outputs.series import Series
from pagecast.engine.stages.aliases import Aliases
from pagecast.engine.stages.requests import RequestForecaster
from pagecast.settings import Settings
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.merging import merged_stats, summed_history
from pagecast_models.stats.site import SiteStats
from pagecast_models.stats.tally import NO_VIEWS


def with_pages_renamed(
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


def merged_sites(site: str, parts: list[Any]) -> Any:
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

"""One site's visit forecasts, as records and as answers to queries."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np

from pagecast.engine.messages import NEVER
from pagecast.engine.outputs.ahead import Ahead, next_multiple
from pagecast.engine.outputs.protocol import Span
from pagecast.engine.outputs.series import Series
from pagecast.records import Record
from pagecast.records.base import State, header
from pagecast.records.visits import Count, PageCount, Visits
from pagecast.settings import Settings
from pagecast_models.core.arrays import Floats, Ids, Ints
from pagecast_models.core.keys import largest
from pagecast_models.stats import dwell
from pagecast_models.stats.site import SiteStats
from pagecast_models.stats.tally import NO_VIEWS
from pagecast_models.stats.trails import page_id
from pagecast_models.visits import explain
from pagecast_models.visits.answers import Flow, PageMeans, PageProfile, Sources, Whereabouts
from pagecast_models.visits.model import VisitModel
from pagecast_models.visits.ranges import PredictedViews
from pagecast_models.visits.traffic import TrafficAhead

READY_AFTER_WINDOWS = 60
PRECISION = 10_000  # a mean has four decimals
TRAFFIC_PRECISION = 1000  # and a traffic record's three, so the ceiling is rounded down to those
_NO_VIEWS: list[Iterator[Any]] = [repeat(0.0), repeat(0), repeat(0)]  # of a site of bare counts


@dataclass
class VisitForecaster:
    """Only `advance` changes it. A query about an unknown page gives None."""

    model: VisitModel = field(default_factory=VisitModel)

    @property
    def stats(self) -> SiteStats:
        return self.model.stats

    @property
    def time(self) -> int:
        return self.stats.time

    @property
    def state(self) -> State:
        if self.stats.in_outage:
            return "stale"
        return "ready" if self.stats.windows >= READY_AFTER_WINDOWS else "learning"

    def is_needed(self, settings: Settings) -> bool:
        return not settings.forecast.emit.isdisjoint(("visits", "alert", "accuracy"))

    def due_at(self, ahead: Ahead, settings: Settings) -> int:
        model, wanted = self.model, settings.forecast
        example = min(ahead.after_views(model.awaited_views), model.example_at or NEVER)
        example = next_multiple(max(example - 1, ahead.time), model.examples_every_s)
        record = next_multiple(ahead.time, wanted.every_s) if "visits" in wanted.emit else NEVER
        return min(example, record)

    def follow(self, traffic: Series | None, settings: Settings) -> None:
        """Say where the traffic forecast comes from. A copy has to be told again."""
        self.model.ask_traffic = partial(_traffic, traffic, settings)

    def advance(self, span: Span, settings: Settings) -> list[Record]:
        """Learn a span, unless it is part of an outage."""
        wanted, end, span.visits = settings.forecast, span.end, self
        self.follow(span.series.get("traffic"), settings)
        self.model.learn(span.start, span.windows.tally if span.windows else NO_VIEWS)
        if end % wanted.every_s or "visits" not in wanted.emit:
            return []
        return [*self.records(span.site, wanted.horizons_s, wanted.top)]

    def forecast(self, horizons_s: Sequence[int]) -> PageMeans:
        """The expected views of every page, for any horizons up to an hour."""
        pages = self.stats.pages
        return PageMeans(pages.ids, pages.names, np.array(self.model.forecast(horizons_s)))

    def interval(self, ids: Ids, horizon_s: int) -> tuple[Ints, Ints]:
        """The central 90% of some pages' views. It is 0 to 0 for an unknown page."""
        (at, known), bounds = self.stats.pages.find(ids), np.zeros((2, len(ids)), np.int64)
        bounds[:, known] = np.array(self.model.views([horizon_s], [at]).interval())[:, 0, :-1]
        return bounds[0], bounds[1]

    def total(self, horizon_s: int) -> Count:
        return Count(*map(next, _columns(self.model.views([horizon_s], [np.zeros(0, np.int64)]))))

    def page(self, name: str, horizon_s: int) -> Count | None:
        if (at := self._find(name)) is None:
            return None
        return Count(*map(next, _columns(self.model.views([horizon_s], [np.array([at])]))))

    def chance_above(self, at: Ints, horizon_s: int, views: float) -> float:
        """That the page at a position gets more than so many views."""
        return self.model.views([horizon_s], [at]).chance_above(views).item(0)

    def names(self, ids: Ids) -> list[str | None]:
        pages = self.stats.pages
        at, known = pages.find(ids)
        found = iter(at.tolist())
        return [pages.names[next(found)] if is_known else None for is_known in known.tolist()]

    def sources(self, name: str, horizon_s: int, top: int = 20) -> Sources | None:
        """Where a page's forecast views come from."""
        if (at := self._find(name)) is None:
            return None
        mean = float(self.model.forecast([horizon_s])[0][at])
        return explain.sources(self.model.estimates, at, horizon_s, mean, top)

    def present(self, top: int | None = None) -> dict[str, float]:
        """The visitors on each page who will click again."""
        estimates = self.model.estimates
        top = len(estimates.pages) if top is None else top
        return explain.ranked(estimates, estimates.readers.sum(0), top)

    def transition(self, name: str, t_s: float, top: int = 20) -> Whereabouts | None:
        """Where a visitor is, `t_s` after opening a page."""
        at = self._find(name)
        return None if at is None else explain.whereabouts(self.model.estimates, at, t_s, top)

    def flows(self, top: int = 20) -> list[Flow]:
        return explain.flows(self.model.estimates, top)

    def profile(self, name: str, top: int = 20) -> PageProfile | None:
        at = self._find(name)
        return None if at is None else explain.profile(self.model.estimates, at, top)

    def dwell(self, name: str, t_s: Floats) -> Floats | None:
        """The fitted chance of clicking on within each time, among those who do click on."""
        at = self._find(name)
        return None if at is None else dwell.distribution(self.stats.phases[:, at], t_s)

    def _find(self, name: str) -> int | None:
        at, _ = self.stats.pages.find(np.array([page_id(name)], np.uint64))
        return int(at[0]) if len(at) else None

    def records(self, site: str, horizons_s: Sequence[int], top: int) -> list[Visits]:
        model, names = self.model, self.stats.pages.names
        listed = [largest(mean, top) for mean in model.forecast(horizons_s)]
        # Each record takes its pages and then its total from these.
        columns = _columns(model.views(horizons_s, listed)) if names else _NO_VIEWS
        return [
            Visits(
                **header("visits", site, self.time, horizon_s),
                state=self.state,
                horizon_s=horizon_s,
                pages=list(map(PageCount, map(names.__getitem__, at.tolist()), *columns)),
                total=Count(*map(next, columns)),
            )
            for horizon_s, at in zip(horizons_s, listed, strict=True)
        ]


def _traffic(series: Series | None, settings: Settings, with_mean: bool) -> TrafficAhead:
    ahead = TrafficAhead()
    if series and (usual := series.usual(settings)) is not None:
        ahead = replace(ahead, usual=usual)
    if series and with_mean and (forecast := series.forecast(settings)):
        mean = np.floor(forecast.mean * TRAFFIC_PRECISION) / TRAFFIC_PRECISION
        ahead = replace(ahead, step_s=forecast.step_s, mean=mean)
    return ahead


def _columns(views: PredictedViews) -> list[Iterator[Any]]:
    """The fields of counts. Means are rounded down, so that parts never exceed their whole."""
    columns = np.floor(views.mean * PRECISION) / PRECISION, *views.interval()
    return [iter(column.ravel().tolist()) for column in columns]

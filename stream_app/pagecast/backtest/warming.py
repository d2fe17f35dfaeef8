"""Cache warming against no warming, top N and warm-on-publish, at equal load on the origin."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from pagecast.backtest.baselines import PRODUCT
from pagecast.backtest.caches import (
    Cache,
    CacheCounts,
    OnPublish,
    Popularity,
    Unwarmed,
    View,
    Warmed,
)
from pagecast.backtest.section import WARM_UP_S, Minute, Section
from pagecast.backtest.verdicts import Comparison
from pagecast.engine.messages import TickCounts
from pagecast.engine.outputs.url_policy import may_fetch
from pagecast.records import Warm
from pagecast.report.blocks import Block, Cell, Grid, Text, percent, span
from pagecast.settings import Settings
from pagecast.warming.cache_model import CacheModel
from pagecast.warming.chooser import Chooser, PageRates
from pagecast.warming.copies import view_times
from pagecast_models.core.arrays import Floats
from pagecast_models.core.units import TICK_S, WINDOW_S
from pagecast_models.stats.trails import page_id

LIVE_DELAY_S = 5  # by which live records trail the clock, if the input is in order
TTLS_S = (60, 300)
SCALES = (0.5, 1.0, 2.0)  # of both budgets in the settings
STALE_S = 3600  # as with the `inactive` time that the manual advises
# Warming is said not to pay if it spares a smaller share of the views a wait, or if it adds more
# renders for each miss that it spares.
LEAST_SPARED, MOST_RENDERS = 0.01, 10


@dataclass(frozen=True, kw_only=True)
class Case:
    """Shares are of `misses` and `renders`, those of a cache that nobody warms."""

    misses: int
    renders: int
    requests_per_view: float  # as spent
    renders_added: float  # top N adds as many
    misses_avoided: float
    top_n: float
    top_n_misses_avoided: float
    pays: bool


@dataclass(frozen=True, kw_only=True)
class Row(Case):
    """A cache that serves no stale page."""

    ttl_s: int
    budget: float
    origin_budget: float
    views: int
    delay_s: int  # by which live records trail the clock; every figure allows for it
    delayed_requests_per_view: float
    delayed_misses_avoided: float
    delayed_top_n_misses_avoided: float
    on_publish_requests_per_view: float
    on_publish_misses_avoided: float
    serving_stale: Case | None  # only under the budgets in the settings


class Trial:
    """One cache, and one size of budget."""

    def __init__(self, unwarmed: Unwarmed, scale: float, settings: Settings) -> None:
        self.unwarmed, cache, config = unwarmed, unwarmed.cache, settings.warming
        self.origin_budget, self.budget = scale * config.origin_budget, scale * config.budget
        model = CacheModel(cache.ttl_s, cache.stale_s)
        self.warmed = Warmed(
            Cache(cache.ttl_s, cache.stale_s),
            Chooser.of(model, self.origin_budget, self.budget),
            delay_s=max(settings.forecast.lateness_s or 0, LIVE_DELAY_S),
        )
        self.minutes: list[CacheCounts] = []  # the scored ones

    @property
    def added(self) -> int:
        return sum(minute.renders for minute in self.minutes) - self.unwarmed.renders

    @property
    def top_n(self) -> float:
        return self.unwarmed.top_n_adding(self.added, len(self.minutes) * WINDOW_S)

    def misses(self) -> dict[str, Floats]:
        """By minute, under each policy."""
        own = np.array([minute.misses for minute in self.minutes], float)
        return {PRODUCT: own, "top N": self.unwarmed.misses_with_top(self.top_n, len(own))}

    def case(self, views: int) -> Case:
        misses, renders = len(self.unwarmed.missed), self.unwarmed.renders
        spared, top_n_spared = (misses - float(left.sum()) for left in self.misses().values())
        return Case(
            misses=misses,
            renders=renders,
            requests_per_view=round(sum(minute.fetches for minute in self.minutes) / views, 4),
            renders_added=round(self.added / renders, 4),
            misses_avoided=round(spared / misses, 4),
            top_n=round(self.top_n, 1),
            top_n_misses_avoided=round(top_n_spared / misses, 4),
            pays=spared >= LEAST_SPARED * views and self.added <= MOST_RENDERS * spared,
        )


class WarmingSection(Section):
    key = "warming"
    title = "Cache warming"
    needs = frozenset({"warm"})

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        ttls_s = sorted({*TTLS_S, settings.warming.ttl_s})
        self._unwarmed = {kind: Unwarmed(Cache(*kind)) for kind in product(ttls_s, (0, STALE_S))}
        self._trials = {
            (ttl_s, stale_s, scale): Trial(unwarmed, scale, settings)
            for (ttl_s, stale_s), unwarmed in self._unwarmed.items()
            for scale in ((1.0,) if stale_s else SCALES)
        }
        self._on_publish = {ttl_s: OnPublish(Cache(ttl_s)) for ttl_s in ttls_s}
        self._popularity, self._forecasts = Popularity(), PageRates()
        self._views = self._minutes = 0
        self._settled = False

    def on_minute(self, minute: Minute) -> None:
        scored, self._settled = self._settled and not minute.in_outage, minute.settled
        ticks = {tick.start + TICK_S: _views(tick) for tick in minute.ticks}
        records = {r.time.timestamp(): r for r in minute.records if isinstance(r, Warm)}
        # Nobody would charge top N for hours in which the site has no visitor.
        scored &= bool(ticks or records)
        if views := [view for end in sorted(ticks) for view in ticks[end]]:
            ranks = self._popularity.rank_then_learn([page for _, page in views], WINDOW_S)
            for unwarmed in self._unwarmed.values():
                unwarmed.serve(views, ranks, self._minutes if scored else None)

        policy = self.settings.warming
        uploads = [(at, page_id(page)) for at, page in minute.announced if may_fetch(page, policy)]
        for on_publish in self._on_publish.values():
            on_publish.serve(views, uploads, scored)

        trials = [(trial, CacheCounts()) for trial in self._trials.values()]
        for end in range(minute.start + TICK_S, minute.end + 1, TICK_S):
            if record := records.get(end):
                self._forecasts.take(record)
            for trial, counted in trials:
                trial.warmed.tick(end, ticks.get(end, []), record, self._forecasts.rates, counted)
        for trial, counted in trials:
            if scored:
                trial.minutes.append(counted)
            elif self._settled and not self._minutes:  # the warm-up's savings would be extra load
                trial.warmed.chooser.budget.keep(0)
        self._views += scored * sum(int(tick.tally.views.sum()) for tick in minute.ticks)
        self._minutes += scored

    def result(self) -> list[Row]:
        return [
            self._row(ttl_s, scale, trial)
            for (ttl_s, stale_s, scale), trial in self._trials.items()
            if not stale_s and trial.unwarmed.missed
        ]

    def why_unscored(self) -> str:
        return f"no view missed the cache after the first {span(WARM_UP_S)}"

    def _row(self, ttl_s: int, scale: float, trial: Trial) -> Row:
        case, on_publish = trial.case(self._views), self._on_publish[ttl_s].counted
        stale = self._trials.get((ttl_s, STALE_S, scale))
        return Row(
            **vars(case),
            ttl_s=ttl_s,
            budget=trial.budget,
            origin_budget=trial.origin_budget,
            views=self._views,
            delay_s=trial.warmed.delay_s,
            delayed_requests_per_view=case.requests_per_view,
            delayed_misses_avoided=case.misses_avoided,
            delayed_top_n_misses_avoided=case.top_n_misses_avoided,
            on_publish_requests_per_view=round(on_publish.fetches / self._views, 4),
            on_publish_misses_avoided=round(1 - on_publish.misses / case.misses, 4),
            serving_stale=stale.case(self._views) if stale and stale.unwarmed.missed else None,
        )

    def comparisons(self) -> list[Comparison]:
        names = {0: "misses", STALE_S: "misses when stale pages are served"}
        trials = {
            name: self._trials[self.settings.warming.ttl_s, s, 1] for s, name in names.items()
        }
        return [
            Comparison(self.title, name, trial.misses(), len(trial.unwarmed.missed), "misses")
            for name, trial in trials.items()
            if trial.unwarmed.missed
        ]

    def blocks(self) -> list[Block]:
        rows, config = self.result(), self.settings.warming
        own = [r for r in rows if (r.ttl_s, r.budget) == (config.ttl_s, config.budget)]
        plain = [_cells(row, row, row in own, row.on_publish_misses_avoided) for row in rows]
        stale = [_cells(row, row.serving_stale, row in own) for row in rows if row.serving_stale]
        columns = [
            "Lifetime",
            "Origin budget",
            "Views that miss",
            "Renders added",
            PRODUCT,
            "Top N",
        ]
        title = "Misses avoided in a simulated cache that {} (higher is better)"
        return [
            *(text for row in own for text in _advice(row)),
            Grid(title.format("serves no stale page"), [*columns, "On publish"], plain),
            *([Grid(title.format("serves stale pages"), columns, stale)] if stale else []),
            Text(
                "Views that miss are those of a cache that nobody warms, and renders added are a "
                "share of its renders: for both, lower is better. Top N adds as many renders as "
                f"pagecast, whose records trail the clock by {span(rows[0].delay_s)}."
            ),
        ]


def _views(tick: TickCounts) -> list[View]:
    """In order of time. Only a page's first and last view in a tick have a known one."""
    tally = tick.tally
    columns = (column.tolist() for column in (tally.page, tally.first, tally.last, tally.views))
    pages = zip(*columns, strict=True)
    return sorted((time, page) for page, *views in pages for time in view_times(*views))


def _cells(row: Row, case: Case, is_default: bool, *more: float) -> list[Cell]:
    budget = f"+{row.origin_budget * 100:g}%" + " (default)" * is_default
    shares = case.misses / row.views, case.renders_added, case.misses_avoided
    return [span(row.ttl_s), budget, *map(percent, (*shares, case.top_n_misses_avoided, *more))]


def _advice(row: Row) -> list[Text]:
    stale = row.serving_stale
    cases = {"Without stale serving": row} | ({"With stale serving": stale} if stale else {})
    texts = []
    alone = 1 - (stale.misses if stale else 0) / row.misses
    if alone > row.misses_avoided and alone * row.misses >= LEAST_SPARED * row.views:
        text = f"Serve stale pages first: that avoids {percent(alone)} of the misses"
        texts.append(Text(f"{text}, and adds no render."))
    for name, case in cases.items():
        spared = percent(case.misses_avoided * case.misses / row.views)
        added = percent(case.renders_added)
        text = f"it spares {spared} of the views a wait, for {added} more renders"
        texts.append(Text(f"{name}, warming {'pays' if case.pays else 'will not pay'}: {text}."))
    return texts

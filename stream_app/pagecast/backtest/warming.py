"""Cache warming against no warming, top N and warm-on-publish, at equal load on the origin."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from pagecast.backtest.baselines import PRODUCT
from pagecast.backtest.caches import (
    Cache,
    CacheCounts,
    OnPublish,
    Popularity,
    TopN,
    Unwarmed,
    View,
    Warmed,
)
from pagecast.backtest.sample import Sample
from pagecast.backtest.section import DEMAND, WARM_UP_S, Minute, Section
from pagecast.backtest.verdicts import Comparison
from pagecast.engine.messages import TickCounts
from pagecast.engine.outputs.outcomes import views_by_page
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
BLOCK_MINUTES, LONGEST_STRIDE = 60, 17  # of a sample
SETTLING_LIFETIMES = 12  # after which a new warmer does as well as an old one
DEMAND_LEAD = 240  # minutes that the demand model learns before that: two of its half-lives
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
    scored_share: float  # of the minutes; below 1, the counts are estimates for all of them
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
        self.delay_s = max(settings.forecast.lateness_s or 0, LIVE_DELAY_S)
        # Minutes that it runs before a block of the sample.
        self.lead = (
            max(SETTLING_LIFETIMES * cache.ttl_s, cache.stale_s + 2 * cache.ttl_s) // WINDOW_S
        )
        self.warmed: Warmed | None = None  # None between the blocks
        self.minutes: list[CacheCounts] = []  # the scored ones

    def start(self) -> Warmed:
        durations = self.unwarmed.cache.ttl_s, self.unwarmed.cache.stale_s
        chooser = Chooser.of(CacheModel(*durations), self.origin_budget, self.budget)
        return Warmed(Cache(*durations), chooser, self.delay_s)

    def case(self, views: float, weights: Floats) -> tuple[Case, dict[str, Floats]]:
        """And the misses by minute, under each policy."""
        top, (own, renders, fetches) = (
            TopN(self.unwarmed, weights),
            _weighted(self.minutes, weights),
        )
        misses, added = float(top.misses(0).sum()), float(renders.sum()) - top.renders
        pages = top.adding(added)
        left = {PRODUCT: own, "top N": top.misses(pages)}
        spared, top_n_spared = (misses - float(one.sum()) for one in left.values())
        return Case(
            misses=round(misses),
            renders=round(top.renders),
            requests_per_view=round(float(fetches.sum()) / views, 4),
            renders_added=round(added / top.renders, 4),
            misses_avoided=round(spared / misses, 4),
            top_n=round(pages, 1),
            top_n_misses_avoided=round(top_n_spared / misses, 4),
            pays=spared >= LEAST_SPARED * views and added <= MOST_RENDERS * spared,
        ), left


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
        self._published: dict[int, list[CacheCounts]] = {ttl_s: [] for ttl_s in ttls_s}
        self._popularity, self._forecasts = Popularity(), PageRates()
        self._sample = Sample(BLOCK_MINUTES, longest=LONGEST_STRIDE)
        self._lead = max(trial.lead for trial in self._trials.values())
        self._settled = False

    def wants(self, settled: bool) -> frozenset[str]:
        if self._sample.is_due(self._lead):
            return self.needs
        return frozenset({DEMAND} if self._sample.is_due(self._lead + DEMAND_LEAD) else ())

    def on_minute(self, minute: Minute) -> None:
        scored, self._settled = self._settled and not minute.in_outage, minute.settled
        running = [trial for trial in self._trials.values() if self._sample.is_due(trial.lead)]
        records = {r.time.timestamp(): r for r in minute.records if isinstance(r, Warm)}
        pages, counts = views_by_page(minute.window)
        # Nobody would charge top N for hours in which the site has no visitor.
        scored &= bool(minute.ticks or records)
        number = self._sample.offer(int(counts.sum())) if scored else None
        for trial in self._trials.values():
            trial.warmed = (trial.warmed or trial.start()) if trial in running else None
        if running:
            self._simulate(minute, records, number)
        if len(pages):
            self._popularity.learn(pages, counts)

    def _simulate(self, minute: Minute, records: dict[float, Warm], number: int | None) -> None:
        ticks = {tick.start + TICK_S: _views(tick) for tick in minute.ticks}
        if views := [view for end in sorted(ticks) for view in ticks[end]]:
            ranks = self._popularity.ranks([page for _, page in views])
            for unwarmed in self._unwarmed.values():
                unwarmed.serve(views, ranks, number)

        policy = self.settings.warming
        uploads = [(at, page_id(page)) for at, page in minute.announced if may_fetch(page, policy)]
        for ttl_s, on_publish in self._on_publish.items():
            counted = on_publish.serve(views, uploads)
            self._published[ttl_s] += [counted] * (number is not None)

        trials = [(t, t.warmed, CacheCounts()) for t in self._trials.values() if t.warmed]
        for end in range(minute.start + TICK_S, minute.end + 1, TICK_S):
            if record := records.get(end):
                self._forecasts.take(record)
            for _, warmed, counted in trials:
                warmed.tick(end, ticks.get(end, []), record, self._forecasts.rates, counted)
        for trial, warmed, counted in trials:
            if number is not None:
                trial.minutes.append(counted)
            elif (
                self._settled and not self._sample.taken
            ):  # the warm-up's savings would be extra load
                warmed.chooser.budget.keep(0)

    @cached_property
    def _cases(self) -> dict[tuple[int, int, float], tuple[Case, dict[str, Floats]]]:
        weights = self._sample.weights()
        trials = {key: trial for key, trial in self._trials.items() if trial.unwarmed.missed}
        views = float(weights @ self._sample.taken_views)
        return {key: trial.case(views, weights) for key, trial in trials.items()}

    def result(self) -> list[Row]:
        cases = self._cases if self._sample.taken else {}
        return [self._row(ttl_s, scale) for ttl_s, stale_s, scale in cases if not stale_s]

    def why_unscored(self) -> str:
        return f"no view missed the cache after the first {span(WARM_UP_S)}"

    def _row(self, ttl_s: int, scale: float) -> Row:
        trial, (case, _) = self._trials[ttl_s, 0, scale], self._cases[ttl_s, 0, scale]
        stale, weights = self._cases.get((ttl_s, STALE_S, scale)), self._sample.weights()
        views = float(weights @ self._sample.taken_views)
        misses, _, fetches = _weighted(self._published[ttl_s], weights).sum(axis=1).tolist()
        return Row(
            **vars(case),
            ttl_s=ttl_s,
            budget=trial.budget,
            origin_budget=trial.origin_budget,
            scored_share=self._sample.share,
            views=round(views),
            delay_s=trial.delay_s,
            delayed_requests_per_view=case.requests_per_view,
            delayed_misses_avoided=case.misses_avoided,
            delayed_top_n_misses_avoided=case.top_n_misses_avoided,
            on_publish_requests_per_view=round(fetches / views, 4),
            on_publish_misses_avoided=round(1 - misses / case.misses, 4),
            serving_stale=stale and stale[0],
        )

    def comparisons(self) -> list[Comparison]:
        names = {0: "misses", STALE_S: "misses when stale pages are served"}
        keys = {name: (self.settings.warming.ttl_s, s, 1.0) for s, name in names.items()}
        return [
            Comparison(self.title, name, self._cases[key][1], len(missed), "misses")
            for name, key in keys.items()
            if (missed := self._trials[key].unwarmed.missed)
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
            *self._sample.note(),
        ]


def _views(tick: TickCounts) -> list[View]:
    """In order of time. Only a page's first and last view in a tick have a known one."""
    tally = tick.tally
    columns = (column.tolist() for column in (tally.page, tally.first, tally.last, tally.views))
    pages = zip(*columns, strict=True)
    return sorted((time, page) for page, *views in pages for time in view_times(*views))


def _weighted(minutes: list[CacheCounts], weights: Floats) -> Floats:
    """[(misses, renders, fetches), minute]"""
    counts: Floats = np.transpose([(one.misses, one.renders, one.fetches) for one in minutes])
    return weights * counts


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

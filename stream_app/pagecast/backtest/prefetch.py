"""Browser prefetch: the clicks that it would serve, beside a first-order chain's."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

import numpy as np

from pagecast.backtest.baselines import PRODUCT, label
from pagecast.backtest.sample import Sample
from pagecast.backtest.section import WARM_UP_S, Minute, Section
from pagecast.backtest.verdicts import Comparison
from pagecast.engine.outputs.next_page import answer_order
from pagecast.engine.outputs.url_policy import fetchable
from pagecast.records import NextPage
from pagecast.report.blocks import Block, Cell, Grid, Text, percent, span
from pagecast.settings import Settings
from pagecast.warming.hints import MOST_EAGER, least_probability
from pagecast_models.baselines.next_page import Ranking
from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.stats.trails import NO_PAGE, page_id

KEPT_S = 300  # Chromium drops a prefetched page after this long
LEAST_CLICKS = 100
CHAIN, CHAIN_CANDIDATES = "markov", 10
WASTES = (1.0, 3.0, 9.0)

Offers = dict[tuple[str, int], int]  # by model and page: the offer's number


@dataclass(frozen=True)
class Prefetching:
    """The chain makes as many prefetches: its likeliest ones, chosen in hindsight."""

    prefetch_waste: float
    scored_share: float  # of the minutes
    clicks: int  # in those
    prefetches: int
    clicks_served: dict[str, float]  # by model, as a share of the clicks
    served_per_wasted: dict[str, float | None]  # None if none was wasted


class LiveChain:
    """Each page's likeliest successors, by their share of all its views so far."""

    def __init__(self) -> None:
        self.views: dict[int, int] = defaultdict(int)
        self.clicks: dict[int, Ranking] = defaultdict(lambda: Ranking(CHAIN_CANDIDATES))

    def learn(self, before: int, page: int) -> None:
        self.views[page] += 1
        if before not in (NO_PAGE, page):
            self.clicks[before].add(page)

    def forecast(self, page: int) -> dict[int, float]:
        views = self.views[page] + 1  # so that one click does not make a page certain
        clicks = self.clicks[page]
        return {after: clicks.counts[after] / views for after in clicks.leaders}


class PrefetchSection(Section):
    key, title, needs = "prefetch", "Browser prefetch", frozenset({"next_page"})

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._chain, self._sample = LiveChain(), Sample()
        self._clicks: list[int] = []  # by scored minute: those that followed its views
        # By model: each offered page's minute and probability, and which of them were opened.
        self._offers: dict[str, list[tuple[int, float]]] = {PRODUCT: [], CHAIN: []}
        self._opened: dict[str, list[int]] = {PRODUCT: [], CHAIN: []}
        # By visitor, oldest first: the latest view's time and minute, and its offers.
        self._reading: dict[int, tuple[float, int, Offers]] = {}

    def wants(self, settled: bool) -> frozenset[str]:
        return self.needs if settled and self._sample.is_due() else frozenset()

    def on_minute(self, minute: Minute) -> None:
        if minute.window and len(trails := minute.window.trails):
            answers = []
            if minute.settled and self._sample.offer(len(trails)) is not None:
                answers = [record for record in minute.records if isinstance(record, NextPage)]
                self._clicks.append(0)
            order = answer_order(trails)
            columns = trails.time, trails.visitor, trails.pages[:, 1], trails.pages[:, 0]
            times, visitors, befores, pages = (column[order].tolist() for column in columns)
            offered = self._offer(minute, befores, pages, answers)
            views = zip_longest(times, visitors, befores, pages, offered)
            for time, visitor, before, page, offers in views:
                if (earlier := self._reading.pop(visitor, None)) and before != NO_PAGE:
                    self._click(time - earlier[0], *earlier[1:], page)
                if answers:
                    self._reading[visitor] = time, len(self._clicks) - 1, offers
        ended_at = minute.end - self.settings.forecast.session_timeout_s
        while self._reading and self._reading[visitor := next(iter(self._reading))][0] < ended_at:
            del self._reading[visitor]

    def _offer(
        self, minute: Minute, befores: list[int], pages: list[int], answers: list[NextPage]
    ) -> list[Offers]:
        """Teach the chain each view, and if it has an answer, let both models offer pages."""
        forecasts = []
        for before, page, answer in zip_longest(befores, pages, answers):
            self._chain.learn(before, page)
            if answer:
                own = {page_id(one.page): one.probability for one in answer.candidates}
                forecasts.append({PRODUCT: own, CHAIN: self._chain.forecast(page)})
        if not forecasts:
            return []
        # Both offer only pages that the rules could name.
        known, allowed = minute.engine.stats.pages, fetchable(self.settings.warming)
        named = set().union(*(chances for both in forecasts for chances in both.values()))
        ids = np.array([*named], np.uint64)
        names = known.named(ids[known.are_public(ids)])
        safe = {page for page, name in names.items() if allowed(name)}
        offered, number = [], len(self._clicks) - 1
        for page, both in zip(pages, forecasts, strict=True):
            offers: Offers = {}
            for model, chances in both.items():
                for after in [one for one in chances if one != page and one in safe][:MOST_EAGER]:
                    offers[model, after] = len(self._offers[model])
                    self._offers[model].append((number, chances[after]))
            offered.append(offers)
        return offered

    def _click(self, wait_s: float, minute: int, offers: Offers, page: int) -> None:
        self._clicks[minute] += 1
        for model, opened in self._opened.items():
            if wait_s <= KEPT_S and (model, page) in offers:
                opened.append(offers[model, page])

    @cached_property
    def _ranked(self) -> dict[str, tuple[Ints, Floats, Bools]]:
        """Each model's offers, likeliest first: the minute, probability, and if it was opened."""
        ranked = {}
        for model, offers in self._offers.items():
            minute, probability = np.reshape(offers, (-1, 2)).T
            order = (-probability).argsort(kind="stable")
            opened = np.isin(order, self._opened[model])
            ranked[model] = minute[order].astype(int), probability[order], opened
        return ranked

    def _made(self, waste: float) -> tuple[int, dict[str, tuple[Floats, Floats]]]:
        """pagecast's prefetches; and by model and minute, weighted: those made and those opened."""
        weights, (minute, probability, _) = self._sample.weights(), self._ranked[PRODUCT]
        prefetches = int(np.sum(probability >= least_probability(waste)))
        allowed, made = weights[minute[:prefetches]].sum(), {}
        for model, (minute, _, opened) in self._ranked.items():
            chosen = weights[minute].cumsum() <= allowed * (1 + 1e-9)
            made[model] = (
                np.bincount(minute[chosen], minlength=len(weights)) * weights,
                np.bincount(minute[chosen & opened], minlength=len(weights)) * weights,
            )
        return prefetches, made

    def result(self) -> list[Prefetching]:
        if (clicks := sum(self._clicks)) < LEAST_CLICKS:
            return []
        rows, all_clicks = [], float(self._sample.weights() @ self._clicks)
        for waste in sorted({*WASTES, self.settings.warming.prefetch_waste}):
            prefetches, by_model = self._made(waste)
            shares, yields = {}, {}
            for model, (made, opened) in by_model.items():
                served, wasted = float(opened.sum()), float((made - opened).sum())
                shares[model], yields[model] = (
                    served / all_clicks,
                    served / wasted if wasted else None,
                )
            rows.append(Prefetching(waste, self._sample.share, clicks, prefetches, shares, yields))
        return rows

    def why_unscored(self) -> str:
        clicks = f"{sum(self._clicks)} of the {LEAST_CLICKS} clicks needed"
        return f"only {clicks} came after the first {span(WARM_UP_S)}"

    def comparisons(self) -> list[Comparison]:
        prefetches, by_model = self._made(self.settings.warming.prefetch_waste)
        clicks = self._sample.weights() * self._clicks
        losses = {model: clicks - opened for model, (_, opened) in by_model.items()}
        return [Comparison(self.title, "clicks not served", losses, prefetches, "prefetches")]

    def blocks(self) -> list[Block]:
        def cells(row: Prefetching) -> list[Cell]:
            is_default = row.prefetch_waste == self.settings.warming.prefetch_waste
            return [
                f"{row.prefetch_waste:g}" + " (default)" * is_default,
                f"{row.prefetches:,}",
                *map(percent, row.clicks_served.values()),
                *(None if one is None else f"{one:.2f}" for one in row.served_per_wasted.values()),
            ]

        rows = self.result()
        columns = ["prefetch_waste", "Prefetches", "Clicks served", "Chain"]
        return [
            Grid(
                "Clicks served, in all and for each wasted prefetch (higher is better)",
                [*columns, "For each wasted", "Chain"],
                list(map(cells, rows)),
            ),
            Text(
                f"{rows[0].clicks:,} clicks. The chain ({label(CHAIN)}) makes as many prefetches. "
                f"One serves a click that comes within {span(KEPT_S)}."
            ),
            *self._sample.note(),
        ]

"""Browser prefetch: the clicks that it would serve, beside a first-order chain's."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

import numpy as np

from pagecast.backtest.baselines import PRODUCT, label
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
    clicks: int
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
        self._chain = LiveChain()
        self._clicks: list[int] = []  # by scored minute: those that followed its views
        # By model: each offered page's minute and probability, and which of them were opened.
        self._offers: dict[str, list[tuple[int, float]]] = {PRODUCT: [], CHAIN: []}
        self._opened: dict[str, list[int]] = {PRODUCT: [], CHAIN: []}
        # By visitor, oldest first: the latest view's time and minute, and its offers.
        self._reading: dict[int, tuple[float, int, Offers]] = {}

    def on_minute(self, minute: Minute) -> None:
        if minute.window and len(trails := minute.window.trails):
            answers = [record for record in minute.records if isinstance(record, NextPage)]
            answers = answers if minute.settled else []
            self._clicks += [0] * bool(answers)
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

    def _served(self, waste: float) -> tuple[int, dict[str, Floats]]:
        """How many prefetches there are, and each model's served clicks by minute."""
        prefetches = int(np.sum(self._ranked[PRODUCT][1] >= least_probability(waste)))
        served = {}
        for model, (minute, _, opened) in self._ranked.items():
            minutes = minute[:prefetches][opened[:prefetches]]
            served[model] = np.bincount(minutes, minlength=len(self._clicks)).astype(float)
        return prefetches, served

    def result(self) -> list[Prefetching]:
        if (clicks := sum(self._clicks)) < LEAST_CLICKS:
            return []
        rows = []
        for waste in sorted({*WASTES, self.settings.warming.prefetch_waste}):
            prefetches, served = self._served(waste)
            shares, yields = {}, {}
            for model, by_minute in served.items():
                count = float(by_minute.sum())
                wasted = min(prefetches, len(self._offers[model])) - count
                shares[model], yields[model] = count / clicks, count / wasted if wasted else None
            rows.append(Prefetching(waste, clicks, prefetches, shares, yields))
        return rows

    def why_unscored(self) -> str:
        clicks = f"{sum(self._clicks)} of the {LEAST_CLICKS} clicks needed"
        return f"only {clicks} came after the first {span(WARM_UP_S)}"

    def comparisons(self) -> list[Comparison]:
        prefetches, served = self._served(self.settings.warming.prefetch_waste)
        losses = {model: self._clicks - by_minute for model, by_minute in served.items()}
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
        ]

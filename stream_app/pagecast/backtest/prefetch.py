"""Browser prefetch: the clicks that it would serve, beside a first-order chain's."""

from collections import Counter, defaultdict
from dataclasses import dataclass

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
from pagecast_models.core.arrays import Floats
from pagecast_models.stats.trails import NO_PAGE, page_id

KEPT_S = 300  # Chromium drops a prefetched page after this long
LEAST_CLICKS = 100
CHAIN, CHAIN_CANDIDATES = "markov", 10
WASTES = (1.0, 3.0, 9.0)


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
        self.views: Counter[int] = Counter()
        self.clicks: Counter[tuple[int, int]] = Counter()
        self.best: dict[int, list[int]] = defaultdict(list)

    def learn(self, before: int, page: int) -> None:
        self.views[page] += 1
        if before not in (NO_PAGE, page):
            self.clicks[before, page] += 1
            rivals = dict.fromkeys([*self.best[before], page])
            ranked = sorted(rivals, key=lambda after: -self.clicks[before, after])
            self.best[before] = ranked[:CHAIN_CANDIDATES]

    def forecast(self, page: int) -> list[tuple[int, float]]:
        views = self.views[page] + 1  # so that one click does not make a page certain
        return [(after, self.clicks[page, after] / views) for after in self.best.get(page, ())]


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
        self._reading: dict[int, tuple[float, int, dict[tuple[str, int], int]]] = {}

    def on_minute(self, minute: Minute) -> None:
        if minute.window and len(trails := minute.window.trails):
            answers = [record for record in minute.records if isinstance(record, NextPage)]
            answers = answers if minute.settled else []
            by_row = dict(zip(answer_order(trails).tolist(), answers, strict=False))
            self._clicks += [0] * bool(answers)
            order = np.lexsort((trails.depth, trails.time))
            columns = trails.time, trails.visitor, trails.pages[:, 1], trails.pages[:, 0]
            views = zip(order.tolist(), *(one[order].tolist() for one in columns), strict=True)
            for row, time, visitor, before, page in views:
                if (earlier := self._reading.pop(visitor, None)) and before != NO_PAGE:
                    self._click(time - earlier[0], *earlier[1:], page)
                self._chain.learn(before, page)
                if answer := by_row.get(row):
                    offers = self._offer(minute, page, answer)
                    self._reading[visitor] = time, len(self._clicks) - 1, offers
        ended_at = minute.end - self.settings.forecast.session_timeout_s
        while self._reading and self._reading[visitor := next(iter(self._reading))][0] < ended_at:
            del self._reading[visitor]

    def _offer(self, minute: Minute, page: int, answer: NextPage) -> dict[tuple[str, int], int]:
        """Both models offer only pages that the rules could name."""
        own = [(page_id(one.page), one.probability) for one in answer.candidates]
        forecasts = {PRODUCT: own, CHAIN: self._chain.forecast(page)}
        known, allowed = minute.engine.stats.pages, fetchable(self.settings.warming)
        ids = np.array([after for pages in forecasts.values() for after, _ in pages], np.uint64)
        names, offers = known.named(ids[known.are_public(ids)]), {}
        for model, pages in forecasts.items():
            safe = [one for one in pages if one[0] != page and allowed(names.get(one[0], ""))]
            for after, probability in safe[:MOST_EAGER]:
                offers[model, after] = len(self._offers[model])
                self._offers[model].append((len(self._clicks) - 1, probability))
        return offers

    def _click(
        self, wait_s: float, minute: int, offers: dict[tuple[str, int], int], page: int
    ) -> None:
        self._clicks[minute] += 1
        for model, opened in self._opened.items():
            if wait_s <= KEPT_S and (model, page) in offers:
                opened.append(offers[model, page])

    def _served(self, waste: float) -> tuple[int, dict[str, Floats]]:
        """How many prefetches there are, and each model's served clicks by minute."""
        least, served = least_probability(waste), {}
        prefetches = sum(probability >= least for _, probability in self._offers[PRODUCT])
        for model, offers in self._offers.items():
            minute, probability = np.reshape(offers, (-1, 2)).T
            made = (-probability).argsort(kind="stable")[:prefetches]
            opened = minute[made[np.isin(made, self._opened[model])]].astype(int)
            served[model] = np.bincount(opened, minlength=len(self._clicks)).astype(float)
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

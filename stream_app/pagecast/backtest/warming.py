"""Cache warming against no warming, top N and warm-on-publish, at equal numbers of requests."""

from dataclasses import dataclass
from itertools import product

from pagecast.backtest.caches import Cache, Popularity, Unwarmed, Warmed
from pagecast.backtest.section import Minute, Section
from pagecast.engine.messages import TickCounts
from pagecast.engine.outputs.url_policy import may_fetch
from pagecast.records import Warm
from pagecast.report.blocks import Block, Cell, Grid, Text, percent, span
from pagecast.settings import Settings
from pagecast.warming.chooser import FIRST_CREDIT, Chooser
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.trails import page_id

LIVE_DELAY_S = 5  # by which live records trail the clock, if the input is in order
TTLS_S = (60, 300)
BUDGETS = (0.5, 1.0, 2.0)


@dataclass(frozen=True)
class Row:
    """Avoided misses are shares of `misses`, those of a cache that nobody warms."""

    ttl_s: int
    budget: float
    views: int
    misses: int
    requests_per_view: float  # as spent; top N makes as many
    misses_avoided: float
    top_n: float
    top_n_misses_avoided: float
    delay_s: int  # by which live records trail the clock
    delayed_requests_per_view: float
    delayed_misses_avoided: float
    delayed_top_n_misses_avoided: float
    on_publish_requests_per_view: float
    on_publish_misses_avoided: float


class Trial:
    """One lifetime and budget."""

    def __init__(self, ttl_s: int, budget: float, delay_s: int) -> None:
        self.ttl_s, self.budget, self.delay_s = ttl_s, budget, delay_s
        self.prompt, self.delayed, self.on_publish = (Warmed(Cache(ttl_s)) for _ in range(3))
        self._choosers = Chooser(ttl_s, budget), Chooser(ttl_s, budget)
        self._publish_credit = 0.0

    def forgo_savings(self) -> None:
        for chooser in self._choosers:
            chooser.credit = min(chooser.credit, FIRST_CREDIT)

    def on_minute(
        self,
        end: int,
        views: list[tuple[float, int]],
        count: int,
        records: list[Warm],
        uploads: list[tuple[float, int]],
        scored: bool,
    ) -> None:
        for record in records:
            self.prompt.follow(self._choosers[0], record, 0)
            self.delayed.follow(self._choosers[1], record, self.delay_s)
        afforded = uploads[: int(self._publish_credit)]
        self._publish_credit += self.budget * count - len(afforded)
        self.on_publish.due.extend(afforded)
        for warmed in self.prompt, self.delayed, self.on_publish:
            warmed.serve(views, end, scored)


class WarmingSection(Section):
    key = "warming"
    title = "Cache warming"
    needs = frozenset({"warm"})

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        ttls_s = sorted({*TTLS_S, settings.warming.ttl_s})
        delay_s = max(settings.forecast.lateness_s or 0, LIVE_DELAY_S)
        self._trials = [Trial(*pair, delay_s) for pair in product(ttls_s, BUDGETS)]
        self._unwarmed = {ttl_s: Unwarmed(Cache(ttl_s)) for ttl_s in ttls_s}
        self._popularity = Popularity()
        self._views = self._scored_s = 0
        self._settled = False

    def on_minute(self, minute: Minute) -> None:
        scored, self._settled = self._settled and not minute.in_outage, minute.settled
        views, count = _views(minute.ticks)
        if views:
            ranks = self._popularity.rank_then_learn([page for _, page in views], WINDOW_S)
            for unwarmed in self._unwarmed.values():
                unwarmed.serve(views, ranks, scored)

        records = [record for record in minute.records if isinstance(record, Warm)]
        policy = self.settings.warming
        uploads = sorted((at, page_id(p)) for at, p in minute.announced if may_fetch(p, policy))
        for trial in self._trials:
            if not self._scored_s:  # what the warm-up saved would be requests beyond the budget
                trial.forgo_savings()
            trial.on_minute(minute.end, views, count, records, uploads, scored)
        self._views += scored * count
        # Nobody would charge top N for hours in which the site has no visitor.
        self._scored_s += scored * bool(views or records) * WINDOW_S

    def result(self) -> list[Row]:
        return [self._row(t) for t in self._trials if self._unwarmed[t.ttl_s].misses]

    def _row(self, trial: Trial) -> Row:
        unwarmed = self._unwarmed[trial.ttl_s]

        def own(warmed: Warmed) -> tuple[float, float]:
            avoided = 1 - warmed.misses / unwarmed.misses
            return round(warmed.fetches / self._views, 4), round(avoided, 4)

        def top_n(warmed: Warmed) -> tuple[float, float]:
            pages = warmed.fetches * trial.ttl_s / self._scored_s
            return round(pages, 1), round(unwarmed.avoided_by_top(pages) / unwarmed.misses, 4)

        return Row(
            trial.ttl_s,
            trial.budget,
            self._views,
            unwarmed.misses,
            *own(trial.prompt),
            *top_n(trial.prompt),
            trial.delay_s,
            *own(trial.delayed),
            top_n(trial.delayed)[1],
            *own(trial.on_publish),
        )

    def blocks(self) -> list[Block]:
        rows = self.result()
        delay = span(rows[0].delay_s)
        columns = ["Lifetime", "Budget", "Unwarmed misses", "Spent", "Forecast", "Top N"]
        columns += [f"{delay} late", "Its top N", "On publish"]
        return [
            Grid(
                "Visitors' misses avoided, in a simulated cache", columns, list(map(_cells, rows))
            ),
            Text(
                "Budget and Spent are warming requests for each view; top N makes as many as the "
                f"forecast beside it. Live records trail the clock a little, so expect the "
                f'"{delay} late" column.'
            ),
        ]


def _views(ticks: list[TickCounts]) -> tuple[list[tuple[float, int]], int]:
    """The (time, page) of views in order, and how many there were in all.

    Of a page's views in one tick only the first and last are known. At most one of them can miss.
    """
    views, count = [], 0
    for tick in ticks:
        tally = tick.tally
        columns = (tally.page, tally.first, tally.last, tally.views)
        for page, first, last, alike in zip(*(c.tolist() for c in columns), strict=True):
            views += [(first, page), (last, page)][:alike]
            count += alike
    return sorted(views), count


def _cells(row: Row) -> list[Cell]:
    shares = (
        row.misses_avoided,
        row.top_n_misses_avoided,
        row.delayed_misses_avoided,
        row.delayed_top_n_misses_avoided,
        row.on_publish_misses_avoided,
    )
    setting = span(row.ttl_s), f"{row.budget:g}", percent(row.misses / row.views)
    return [*setting, row.requests_per_view, *map(percent, shares)]

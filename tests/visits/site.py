"""A simulated site whose visitors follow a known chain, and a way to feed it to a forecaster."""

from dataclasses import dataclass, field

import numpy as np

from pagecast.engine.messages import Windows
from pagecast.engine.outputs.protocol import Span
from pagecast.engine.outputs.visits import VisitForecaster
from pagecast.engine.stages.sessions import Sessions
from pagecast.settings import Settings
from pagecast.settings.forecast import ForecastSettings
from pagecast_models.stats.site import SiteStats
from pagecast_models.stats.tally import ViewTally
from pagecast_models.stats.trails import page_id

START = 1_773_100_800
# page: (mean stay in seconds, {next page: probability}); the rest leave
CHAIN = {
    "/": (25, {"/docs/intro": 0.6, "/pricing": 0.2}),
    "/docs/intro": (100, {"/docs/api": 0.5, "/": 0.1}),
    "/docs/api": (100, {"/docs/api": 0.2}),
    "/pricing": (25, {}),
}


def settings(**forecast):
    return Settings(forecast=ForecastSettings(**forecast))


def ids(names):
    return np.array([page_id(name) for name in names], np.uint64)


@dataclass
class Site:
    settings: Settings = field(default_factory=settings)
    visits: VisitForecaster = field(default_factory=VisitForecaster)
    stats: SiteStats = field(default_factory=SiteStats)
    sessions: Sessions = field(default_factory=Sessions)
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(1))
    time: int = START
    visitors: int = 0
    future: list = field(default_factory=list)
    tally: ViewTally | None = None

    def __post_init__(self):
        self.visits.model.read(self.stats)

    def arrive(self, page, count, chain=CHAIN):
        """Begin sessions within the next minute."""
        for time in self.time + self.rng.uniform(0, 60, count):
            self.visitors += 1
            at = page
            while at:
                self.future.append((time, self.visitors, at))
                stay_s, onward = chain.get(at, (1, {}))
                time += self.rng.exponential(stay_s)
                turn = np.searchsorted(np.cumsum(list(onward.values())), self.rng.random())
                at = [*onward, None][turn]

    def minute(self, uploaded=(), in_outage=False):
        """Close a window, and return its records."""
        start, self.time = self.time, self.time + 60
        due = [view for view in self.future if view[0] < self.time and not in_outage]
        self.future = [view for view in self.future if view[0] >= self.time]
        times, visitors, pages = ([view[column] for view in due] for column in range(3))
        viewed = self.sessions.advance(
            np.array(times), np.array(visitors, np.uint64), ids(pages), self.time, 1800, 10**6
        )
        self.tally = ViewTally.count(viewed)
        window = Windows({page_id(page): page for page in pages}, self.tally, viewed)
        if in_outage:
            self.stats.skip(self.time)
        else:
            limit = self.settings.forecast.max_pages
            self.stats.observe(start, self.time, self.tally, window.names, uploaded, limit, 1800)
        span = Span("site", self.time, start=start, announced=[*uploaded], in_outage=in_outage)
        span.stats, span.windows = self.stats, window if len(viewed) else None
        return self.visits.advance(span, self.settings)

    def run(self, minutes, per_minute=20):
        records = []
        for _ in range(minutes):
            self.arrive("/", self.rng.poisson(per_minute))
            records += self.minute()
        return records

    def mean(self, page, horizon_s=60):
        return self.visits.page(page, horizon_s).mean

"""Simulated visitors, and a site that feeds their views to the next-page model."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from pagecast.engine.stages.sessions import Sessions
from pagecast_models.next_page import NextPageModel
from pagecast_models.stats.tally import ViewTally
from pagecast_models.stats.trails import Trails, page_id


def visits(walk, minutes, a_minute, seed=0, start=0):
    """(time, visitor, page) of sessions that `walk(random)` gives as (wait, page) pairs."""
    random, views = np.random.default_rng(seed), []
    for number, time in enumerate(random.uniform(0, minutes * 60, minutes * a_minute) + start):
        for wait_s, page in walk(random):
            time += wait_s
            views.append((float(int(time)), f"{seed}-{number}", page))
    return sorted(view for view in views if view[0] < start + minutes * 60)


def minutes_of(views, sessions=None, timeout_s=1800):
    """The end, the trails and the names of each minute."""
    sessions, grouped = sessions or Sessions(), defaultdict(list)
    for view in views:
        grouped[int(view[0] // 60 * 60) + 60].append(view)
    for end in range(min(grouped), max(grouped) + 60, 60):
        time, visitor, page = list(zip(*grouped[end], strict=True)) or [(), (), ()]
        ids = [np.array([page_id(name) for name in names], np.uint64) for names in (visitor, page)]
        viewed = sessions.advance(np.array(time), *ids, end, timeout_s, 10**6)
        yield end, viewed, {page_id(name): name for name in page}


@dataclass
class Site:
    max_pages: int = 1000
    model: NextPageModel = field(default_factory=NextPageModel)
    sessions: Sessions = field(default_factory=Sessions)

    def __post_init__(self):
        self.stats = self.model.stats

    def learn(self, views):
        for end, viewed, names in minutes_of(views, self.sessions):
            self.stats.observe(
                end - 60, end, ViewTally.count(viewed), names, [], self.max_pages, 1800
            )
            self.model.learn(viewed, names, 1800, self.max_pages)
        return self

    def answer(self, *path, waited_s=0):
        return self.model.predict(Trails.of_path(path), {page_id(p): p for p in path}, waited_s)

    def chances(self, *path, waited_s=0):
        """Each candidate's probability given a click, best first."""
        answer = self.answer(*path, waited_s=waited_s)
        shares = answer.probability[0] / (1 - answer.exit_probability[0])
        names = self.stats.pages.named(answer.pages[0])
        return {names.get(p): s for p, s in zip(answer.pages[0].tolist(), shares, strict=True) if s}


def funnel(random):
    """A third leave /home. The others go on to /quick in about 10 s, or to /slow in about 400."""
    yield 0, "/home"
    turn = random.random()
    if turn < 1 / 2:
        yield random.lognormal(np.log(10), 0.3), "/quick"
    elif turn < 2 / 3:
        yield random.lognormal(np.log(400), 0.3), "/slow"


def wander(random):
    yield 0, "/"
    while random.random() < 0.7:
        yield random.lognormal(3, 1), f"/news/{int(30 ** random.random())}"

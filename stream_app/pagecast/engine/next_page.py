"""A site's next-page answers: a record for each view, or one for a path that is asked about."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from pagecast.engine.messages import WINDOW_S, Window
from pagecast.errors import PagecastError
from pagecast.records import Record
from pagecast.records.base import State, header
from pagecast.records.next_page import Candidate, NextPage, Wait
from pagecast.settings import Settings
from pagecast_models.arrays import Ints
from pagecast_models.next_page import Answers, NextPageModel, fingerprint
from pagecast_models.trails import TRAIL_LENGTH, Trails, page_id

READY_AFTER_CLICKS = 500
RECORD_CANDIDATES = 10
ANSWERED_AT_ONCE = 256  # views: this bounds the memory that their features take
DIGITS = 10_000


def answer_order(trails: Trails) -> Ints:
    """The rows of a window's trails in the order of their records. It ignores the visitor."""
    return np.lexsort((fingerprint(trails), trails.depth, trails.time))


@dataclass
class NextPages:
    model: NextPageModel = field(default_factory=NextPageModel)
    dark: bool = False

    @property
    def state(self) -> State:
        if self.dark:
            return "stale"
        return "ready" if self.model.clicks >= READY_AFTER_CLICKS else "learning"

    def advance(
        self, site: str, window: Window, dark: bool, settings: Settings, public: Container[int]
    ) -> list[Record]:
        """Answer for each view if next_page records are wanted, then learn the window."""
        forecast, wanted = settings.forecast, "next_page" in settings.forecast.emit
        records: list[Record] = list(self._answer(site, window)) if wanted else []
        self.dark = dark
        if dark:
            self.model.interrupt()
        elif wanted or forecast.learn_next_page:
            self.model.learn(
                window.start + WINDOW_S,
                window.trails,
                window.names,
                public,
                forecast.session_timeout_s,
                forecast.max_pages,
            )
        return records

    def ask(
        self, site: str, time: float, path: list[str], waited_s: float = 0, top: int = 10
    ) -> NextPage:
        """Where a visitor goes who took `path` and has been on its last page for `waited_s`.

        Changes nothing. Offers only public pages and those of `path`.
        """
        if not path:
            raise PagecastError("the path is empty: give at least the current page")
        if not waited_s >= 0:
            raise PagecastError(f"the time waited is {waited_s}: give 0 or more seconds")
        own = {page_id(page): page for page in path[-TRAIL_LENGTH:]}
        answers = self.model.predict(Trails.of_path(path), own, waited_s)
        answers.probability[0] *= answers.public[0] | [p in own for p in answers.pages[0].tolist()]
        ((leaving, candidates, wait_s),) = self._fields(answers, own, top)
        return NextPage(
            **header("next_page", site, time, "asked", page_id(repr((path, waited_s)))),
            state=self.state,
            page=path[-1],
            exit_probability=leaving,
            candidates=candidates,
            wait_s=wait_s,
        )

    def _answer(self, site: str, window: Window) -> Iterator[NextPage]:
        order, state = answer_order(window.trails), self.state
        for start in range(0, len(order), ANSWERED_AT_ONCE):
            trails = window.trails[order[start : start + ANSWERED_AT_ONCE]]
            answers = self.model.predict(trails, window.names)
            fields = self._fields(answers, window.names, RECORD_CANDIDATES)
            views = zip(trails.time.tolist(), trails.pages[:, 0].tolist(), fields, strict=True)
            for number, (time, page, (leaving, candidates, wait_s)) in enumerate(views, start):
                yield NextPage(
                    **header("next_page", site, time, number),
                    state=state,
                    page=window.names[page],
                    exit_probability=leaving,
                    candidates=candidates,
                    wait_s=wait_s,
                )

    def _fields(
        self, answers: Answers, names: Mapping[int, str], top: int
    ) -> Iterator[tuple[float, list[Candidate], Wait]]:
        """Rounded down, so that probabilities never add up to more than 1."""
        known = self.model.catalog.names
        for pages, chances, leaving, (low, median, high) in zip(
            answers.pages.tolist(),
            (np.floor(answers.probability * DIGITS) / DIGITS).tolist(),
            (np.floor(answers.exit_probability * DIGITS) / DIGITS).tolist(),
            answers.wait_s.round(1).tolist(),
            strict=True,
        ):
            candidates = (
                Candidate(known.get(page) or names[page], chance)
                for page, chance in zip(pages, chances, strict=True)
                if chance
            )
            yield leaving, list(islice(candidates, max(top, 0))), Wait(median, low, high)

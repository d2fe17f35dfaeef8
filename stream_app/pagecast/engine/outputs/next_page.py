"""A site's next-page answers: a record for each view, or one for a path that is asked about."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeAlias

import numpy as np

from pagecast.engine.messages import Windows
from pagecast.engine.outputs.ahead import Ahead
from pagecast.engine.outputs.protocol import Span
from pagecast.errors import PagecastError
from pagecast.records import Record
from pagecast.records.base import State, header
from pagecast.records.next_page import Candidate, NextPage, Wait
from pagecast.settings import Settings
from pagecast_models.core.arrays import Ints
from pagecast_models.next_page import Answers, NextPageModel, fingerprint
from pagecast_models.stats.trails import TRAIL_LENGTH, Trails, page_id

Question: TypeAlias = tuple[list[str], float, int]

RECORD_CANDIDATES = 10
ANSWERED_AT_ONCE = 256  # views: this bounds the memory that their features take
DIGITS = 10_000  # probabilities are given in these parts of 1


def answer_order(trails: Trails) -> Ints:
    """The rows of a window's trails in the order of their records. It ignores the visitor."""
    return np.lexsort((fingerprint(trails), trails.depth, trails.time))


@dataclass
class NextPages:
    model: NextPageModel = field(default_factory=NextPageModel)

    @property
    def state(self) -> State:
        if self.model.stats.in_outage:
            return "stale"
        return "ready" if self.model.ready else "learning"

    def rebuild(self) -> None:
        self.model.rebuild()

    def is_needed(self, settings: Settings) -> bool:
        return settings.forecast.learn_next_page or "next_page" in settings.forecast.emit

    def due_at(self, ahead: Ahead, settings: Settings) -> int:
        views, time = self.model.wanted(ahead.is_read)
        views = 1 if "next_page" in settings.forecast.emit else views
        return int(min(ahead.after_views(views), max(time, ahead.after_views(0))))

    def advance(self, span: Span, settings: Settings) -> list[Record]:
        """Answer for each view if next_page records are wanted, then learn from them."""
        forecast, windows = settings.forecast, span.windows
        records: list[Record] = []
        if windows and "next_page" in forecast.emit:
            records += self._answer(span.site, windows)
        if span.in_outage:
            self.model.interrupt(forecast.max_pages)
        else:
            viewed, names = (windows.trails, windows.names) if windows else (None, {})
            limits = forecast.session_timeout_s, forecast.max_pages
            self.model.learn(viewed, names, *limits, is_read=span.is_read)
        return records

    def catch_up(self, settings: Settings) -> None:
        """Learn what was put off while nobody could ask."""
        if self.model.backlog.views:
            forecast = settings.forecast
            self.model.learn(None, {}, forecast.session_timeout_s, forecast.max_pages)

    def ask(
        self, site: str, time: float, path: list[str], waited_s: float = 0, top: int = 10
    ) -> NextPage:
        """Where a visitor goes who took `path` and has been on its last page for `waited_s`.

        Changes nothing. Offers only public pages and those of `path`.
        """
        return self.ask_many(site, time, [(path, waited_s, top)])[0]

    def ask_many(self, site: str, time: float, questions: Sequence[Question]) -> list[NextPage]:
        """`ask` for each (path, waited_s, top). A few cost little more than one."""
        if not questions:
            return []
        paths, waits_s, tops = zip(*questions, strict=True)
        if not all(paths):
            raise PagecastError("the path is empty: give at least the current page")
        if not all(waited_s >= 0 for waited_s in waits_s):
            raise PagecastError("the time waited is not valid: give 0 or more seconds")
        trails = Trails.concat([Trails.of_path(path) for path in paths])
        names = {page_id(page): page for path in paths for page in path[-TRAIL_LENGTH:]}
        answers = self.model.predict(trails, names, waits_s)
        own = (answers.pages[..., None] == trails.pages[:, None]).any(axis=2)
        public = self.model.stats.pages.are_public(answers.pages)
        answers.probability[~(public | own)] = 0
        return [
            NextPage(
                **header("next_page", site, time, "asked", page_id(repr((path, float(waited_s))))),
                state=self.state,
                page=path[-1],
                exit_probability=leaving,
                candidates=candidates,
                wait_s=wait_s,
            )
            for path, waited_s, (leaving, candidates, wait_s) in zip(
                paths, waits_s, self._fields(answers, names, tops), strict=True
            )
        ]

    def _answer(self, site: str, window: Windows) -> Iterator[NextPage]:
        order, state = answer_order(window.trails), self.state
        for start in range(0, len(order), ANSWERED_AT_ONCE):
            trails = window.trails[order[start : start + ANSWERED_AT_ONCE]]
            answers = self.model.predict(trails, window.names)
            fields = self._fields(answers, window.names, [RECORD_CANDIDATES] * len(trails))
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
        self, answers: Answers, names: Mapping[int, str], tops: Sequence[int]
    ) -> Iterator[tuple[float, list[Candidate], Wait]]:
        """Rounded down, so that probabilities never add up to more than 1."""
        known = self.model.stats.pages.named(np.unique(answers.pages))
        for top, pages, chances, leaving, (low, median, high) in zip(
            tops,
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

"""Pair each `next_page` answer, and the baselines' guesses, with what the visitor did."""

from collections import deque
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pagecast.backtest.sample import Sample
from pagecast.backtest.section import Minute
from pagecast.engine.outputs.next_page import answer_order
from pagecast.records import NextPage
from pagecast_models.baselines.next_page import GUESSES
from pagecast_models.core.arrays import Floats, Ids
from pagecast_models.stats.trails import NO_PAGE, Trails, page_id


class Guesser(Protocol):
    def learn(self, page: int, following: int) -> None: ...

    def forecast(self, page: int) -> tuple[int, ...]: ...


@dataclass
class ClickTrial:
    """The views of one minute."""

    end: int
    number: int  # in the sample
    visitors: list[int]
    guesses: Ids  # [view, model, rank], the product first
    answers: Floats  # [view, field]: first candidate's probability, exit probability, low, high
    following: Ids  # NO_PAGE if the visitor left
    wait_s: Floats


class ClickTrials:
    def __init__(self, rivals: list[Guesser], timeout_s: int) -> None:
        self.rivals, self.timeout_s = rivals, timeout_s
        self.sample = Sample()
        self.open: deque[ClickTrial] = deque()
        self.waiting: dict[int, tuple[ClickTrial, int]] = {}  # by visitor: the latest view's row

    def advance(self, minute: Minute) -> list[ClickTrial]:
        """The trials whose visitors have all clicked or timed out. An outage voids the rest."""
        if minute.in_outage:
            self.open.clear()
            self.waiting.clear()
        if minute.window and len(minute.window.trails):
            trails, trial = minute.window.trails[answer_order(minute.window.trails)], None
            if minute.settled and (number := self.sample.offer(len(trails))) is not None:
                self.open.append(trial := self._trial(minute, number, trails))
            self._follow(trails, trial)

        decided = []
        while minute.requests and self.open and self.open[0].end + self.timeout_s <= minute.end:
            decided.append(trial := self.open.popleft())
            for visitor in trial.visitors:
                if visitor in self.waiting and self.waiting[visitor][0] is trial:
                    del self.waiting[visitor]
        return decided

    def _trial(self, minute: Minute, number: int, trails: Trails) -> ClickTrial:
        answers = [record for record in minute.records if isinstance(record, NextPage)]
        guesses = np.full((len(trails), 1 + len(self.rivals), GUESSES), NO_PAGE, np.uint64)
        fields = []
        for row, answer in zip(guesses, answers, strict=True):
            best = answer.candidates[:GUESSES]
            row[0, : len(best)] = [page_id(candidate.page) for candidate in best]
            chance = best[0].probability if best else 0
            fields.append((chance, answer.exit_probability, answer.wait_s.low, answer.wait_s.high))
        following, wait_s = np.full(len(trails), NO_PAGE, np.uint64), np.zeros(len(trails))
        visitors = trails.visitor.tolist()
        return ClickTrial(
            minute.end, number, visitors, guesses, np.array(fields), following, wait_s
        )

    def _follow(self, trails: Trails, trial: ClickTrial | None) -> None:
        """A view at a time: settle the visitor's last view, teach the rivals, let them guess."""
        columns = trails.visitor, trails.pages[:, 1], trails.pages[:, 0], trails.waits_s[:, 0]
        views = zip(*(column.tolist() for column in columns), strict=True)
        for row, (visitor, before, page, wait_s) in enumerate(views):
            earlier = self.waiting.pop(visitor, None)
            if before != NO_PAGE:
                for rival in self.rivals:
                    rival.learn(before, page)
                if earlier:
                    earlier[0].following[earlier[1]], earlier[0].wait_s[earlier[1]] = page, wait_s
            if trial:
                self.waiting[visitor] = trial, row
                for model, rival in enumerate(self.rivals, 1):
                    guesses = rival.forecast(page)
                    trial.guesses[row, model, : len(guesses)] = guesses

"""Huang, Yang, Huang and Ng, "Mining of Web-Page Visiting Patterns with Continuous-Time Markov
Models", as its text describes it. Numbers in brackets are the paper's sections.
"""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from math import ceil, log2
from typing import Self

import numpy as np

from pagecast_models.baselines.visits import pick
from pagecast_models.core.arrays import Floats, Ids, Ints
from pagecast_models.core.sorting import locate, order_by, run_starts
from pagecast_models.core.table import Table

SESSION_GAP_S = 1800
TRAINING_S = 39_608  # the length of the paper's experiment
REFIT_S = 3600
MAX_VIEWS = 300_000


@dataclass
class Views(Table):
    time: Floats
    visitor: Ids
    page: Ids


@dataclass
class Clicks(Table):
    source: Ids
    target: Ids
    dwell_s: Floats
    time: Floats

    @classmethod
    def of(cls, views: Views) -> Self:
        """Moves within sessions. A long gap or a repeated page starts a new session [3.1]."""
        views = views[order_by(views.visitor, views.time, ties=np.arange(len(views)))]
        before, after = views[:-1], views[1:]
        moves = cls(before.page, after.page, after.time - before.time, after.time)
        same_session = (moves.dwell_s <= SESSION_GAP_S) & (moves.source != moves.target)
        return moves[same_session & (before.visitor == after.visitor)]


def leave_rate(dwell_s: Floats) -> float:
    """The mean of -ln(1 - F(t)) / t over the observed stays t but the longest [2.2].

    A stay of 0 s has no such term. Where no term is left the paper is silent: one over the mean.
    """
    stay_s, count = np.unique(dwell_s, return_counts=True)
    left = np.cumsum(count) / len(dwell_s)
    usable = (stay_s > 0) & (left < 1)
    if not usable.any():
        return 1 / max(float(dwell_s.mean()), 1)
    return float(np.mean(-np.log1p(-left[usable]) / stay_s[usable]))


def error_rate(predicted: Floats | Ints, actual: Floats | Ints) -> float:
    """The mean over source pages of the relative error, which counts as 1 at most [3.4]."""
    return float(np.mean(np.minimum(np.abs(predicted - actual) / np.maximum(actual, 1), 1)))


@dataclass
class Chain:
    """A closed chain: nobody arrives, and nobody leaves."""

    pages: Ids  # sorted
    clicks: Floats  # N_ij
    rates: Floats  # R

    @classmethod
    def fit(cls, clicks: Clicks, max_pages: int | None = None) -> Self:
        pages, uses = np.unique(np.concatenate([clicks.source, clicks.target]), return_counts=True)
        pages = np.sort(pages[np.argsort(-uses, kind="stable")[:max_pages]])
        (source, left), (target, reached) = (
            locate(pages, clicks.source),
            locate(pages, clicks.target),
        )
        kept = (left & reached).nonzero()[0]
        kept = kept[order_by(source[kept])]
        source, target, dwell_s = source[kept], target[kept], clicks.dwell_s[kept]
        counts = np.zeros((len(pages), len(pages)))
        np.add.at(counts, (source, target), 1.0)
        rates, firsts = np.zeros_like(counts), run_starts(source)
        for page, stays_s in zip(source[firsts], np.split(dwell_s, firsts)[1:], strict=True):
            rate = leave_rate(stays_s)
            rates[page] = rate * counts[page] / len(stays_s)
            rates[page, page] = -rate
        return cls(pages, counts, rates)

    def steps(self, t_s: float) -> int:
        """An n so large that even the briefest stay lasts several steps. A power of two."""
        fastest = float(-self.rates.min(initial=0))
        return int(2 ** ceil(log2(max(4 * fastest * t_s, 256))))

    def probabilities(self, t_s: float) -> Floats:
        """P(t), as (I + Rt/n)^n [3.2]."""
        n = self.steps(t_s)
        return np.linalg.matrix_power(np.eye(len(self.pages)) + self.rates * t_s / n, n)

    def moves(self, probabilities: Floats) -> Floats:
        """int(P_ij x N_i), from each page i that has led to j before [3.4]."""
        expected = probabilities * self.clicks.sum(axis=1, keepdims=True)
        return np.where(self.clicks > 0, np.floor(expected), 0)

    def next_page(self, page: int, within_s: int = 600) -> tuple[int, int] | None:
        """The page for which int(P_ij x N_ij) first reaches 1, and the second it does [3.3]."""
        at = np.flatnonzero(self.pages == page)
        second = self.probabilities(1)
        row, counts = second[at].sum(axis=0), self.clicks[at].sum(axis=0)
        for t_s in range(1, within_s + 1):
            if (row * counts >= 1).any():
                return int(self.pages[np.argmax(row * counts)]), t_s
            row = row @ second
        return None


@dataclass
class Huang:
    """The paper's forecast on a rolling basis: refitted hourly on as long a log as it used."""

    max_pages: int = 300  # P(t) is dense
    recent: list[Views] = field(default_factory=list)
    held: int = 0  # views in `recent`
    training: list[Views] = field(default_factory=list)  # `recent`, at the latest refit
    fitted_at: float = -np.inf
    # By t: P(t), and the paper's forecast, which stays the same until the next fit.
    powers: dict[int, Floats] = field(default_factory=dict)
    reached: dict[int, Floats] = field(default_factory=dict)
    visitors: Floats | None = None  # on each of the chain's pages now

    def learn(self, views: Views) -> None:
        if not len(views):
            return
        self.recent.append(views)
        self.held, self.visitors = self.held + len(views), None
        now = float(views.time.max())
        while len(self.recent) > 1 and (
            self.held > MAX_VIEWS or self.recent[0].time.min() < now - TRAINING_S
        ):
            self.held -= len(self.recent.pop(0))
        if now - self.fitted_at >= REFIT_S:
            self.training, self.fitted_at, self.powers = [*self.recent], now, {}
            vars(self).pop("chain", None)

    @cached_property
    def chain(self) -> Chain:
        return Chain.fit(Clicks.of(Views.concat(self.training)), self.max_pages)

    def forecast(self, pages: Ids, horizon_s: int, live: bool = False) -> Floats:
        """Views of `pages`. The paper's N counts every past click, which overshoots by far.

        With `live`, N counts the open sessions on each page instead, and nothing is rounded.
        """
        if not self.training:
            return np.zeros(len(pages))
        chain, powers = self.chain, self.powers
        if horizon_s not in powers:
            if known_s := max((t_s for t_s in powers if horizon_s % t_s == 0), default=0):
                powers[horizon_s] = np.linalg.matrix_power(powers[known_s], horizon_s // known_s)
            else:
                powers[horizon_s] = chain.probabilities(horizon_s)
            self.reached[horizon_s] = chain.moves(powers[horizon_s]).sum(axis=0)
        if not live:
            return pick(chain.pages, self.reached[horizon_s], pages)
        if self.visitors is None:
            self.visitors = pick(*np.unique(self._present(), return_counts=True), chain.pages)
        power, visitors = powers[horizon_s], self.visitors
        return pick(chain.pages, visitors @ power - visitors * power.diagonal(), pages)

    def _present(self) -> Ids:
        """The latest page of each open session."""
        since = self.recent[-1].time.max() - SESSION_GAP_S
        views = Views.concat([*takewhile(lambda v: v.time.max() >= since, reversed(self.recent))])
        views = views[views.time >= since]
        views = views[np.argsort(-views.time, kind="stable")]
        return views.page[np.unique(views.visitor, return_index=True)[1]]

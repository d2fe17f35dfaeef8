"""Counts of the clicks between pages, and the shortlist of next pages that they suggest."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.arrays import Floats, Ids, Ints
from pagecast_models.next_page.catalog import FOLDER, NUMBER, PAGE, SHAPE
from pagecast_models.next_page.hashing import mix
from pagecast_models.next_page.successors import FAST, MEDIUM, SLOW, Successors
from pagecast_models.trails import NO_PAGE, Singles

CANDIDATES = 31  # and one more column, for all other pages
SLOTS, PAIR_SLOTS = 32, 6

# What a count is conditioned on. HERE is the current page; BACK and BACK_2 are the two before it,
# to which the back button returns without a request; PAIR is BACK and HERE together.
HERE, BACK, BACK_2, IN_FOLDER, ON_SITE, PAIR, HERE_MEDIUM, HERE_FAST, ALIKE = SOURCES = range(9)

# Until the ranker has learned better: what is assumed of a page with few clicks, and how firmly.
FALLBACK = np.array([0, 0.25, 0.05, 0.4, 0.2], np.float32)
REVISIT = 0.03
FALLBACK_CLICKS = 8
LEAST = 1e-3


@dataclass(frozen=True)
class Shortlist:
    """[view, candidate] arrays. The last candidate stands for all other pages."""

    pages: Ids  # NO_PAGE in the last column, and where there are too few
    prior: Singles  # a first guess at each one's probability
    counts: Singles  # [source, view, candidate]
    totals: Singles  # [source, view, 1]


@dataclass
class Links:
    """Trails are given as their ids [view, back] and their facets [view, back, facet]."""

    singles: Successors = field(default_factory=lambda: Successors.of(SLOTS))
    pairs: Successors = field(default_factory=lambda: Successors.of(PAIR_SLOTS))

    def shortlist(self, trail: Ids, facets: Ids) -> Shortlist:
        """The likeliest pages by the prior. The counts of ALIKE wait for `count_alike`."""
        views, now = len(trail), facets[:, 0]
        contexts = np.column_stack([trail[:, :3], _folder(now), np.full(views, _SITE)])
        ids, counts, totals = self.singles.read(contexts)
        pair_ids, pair_counts, pair_totals = self.pairs.read(_pair(trail))
        counts[:, ON_SITE, :, SLOW] = counts[:, ON_SITE, :, MEDIUM]
        totals[:, ON_SITE, SLOW] = totals[:, ON_SITE, MEDIUM]

        own = totals[:, HERE, SLOW, None] + FALLBACK_CLICKS
        trust = FALLBACK * (FALLBACK_CLICKS / own) / (totals[..., SLOW] + 1)
        trust[:, HERE] = 1 / own[:, 0]
        votes = [
            (counts[..., SLOW] * trust[..., None]).reshape(views, -1),
            np.zeros(pair_ids.shape),
            np.broadcast_to(REVISIT * FALLBACK_CLICKS / own, trail.shape),
        ]
        named = np.hstack([ids.reshape(views, -1), pair_ids, trail])
        group = _groups(named)
        prior = np.bincount(
            group.ravel(), (np.hstack(votes) * (named != NO_PAGE)).ravel(), named.size
        )
        pages = np.zeros(named.size, np.uint64)
        pages[group] = named

        # What is recent, or in the session, is listed even where the long counts have no room.
        merit = prior + LEAST * LEAST * (pages != NO_PAGE)
        merit[group[:, :SLOTS]] += counts[:, HERE, :, MEDIUM] / (totals[:, HERE, MEDIUM, None] + 1)
        merit[group[:, -trail.shape[1] - PAIR_SLOTS :]] += 0.02
        merit[pages == NO_PAGE] = 0
        best = np.argsort(-merit.reshape(named.shape), kind="stable")[:, : CANDIDATES + 1]
        best += np.arange(views)[:, None] * named.shape[1]

        column = np.full(named.size, CANDIDATES)
        column[best] = np.arange(CANDIDATES + 1)
        column, view = column[group], np.arange(views)[:, None]
        listed = np.zeros((len(SOURCES), views, CANDIDATES + 1), np.float32)
        by_source = column[:, : ids[0].size].reshape(ids.shape)
        listed[np.arange(PAIR)[:, None], view[..., None], by_source] = counts[..., SLOW]
        listed[PAIR, view, column[:, ids[0].size :][:, :PAIR_SLOTS]] = pair_counts[..., SLOW]
        listed[HERE_MEDIUM, view, by_source[:, HERE]] = counts[:, HERE, :, MEDIUM]
        listed[HERE_FAST, view, by_source[:, HERE]] = counts[:, HERE, :, FAST]
        sums = np.zeros((len(SOURCES), views, 1), np.float32)
        sums[:ALIKE, :, 0] = np.hstack(
            [totals[..., SLOW], pair_totals[:, :MEDIUM], totals[:, HERE, MEDIUM:]]
        ).T

        pages, prior = pages[best], prior[best].astype(np.float32)
        pages[:, -1] = NO_PAGE
        prior[:, -1] = np.maximum(1 - prior[:, :-1].sum(axis=1), 0.01)
        listed[..., -1] = np.maximum(sums[..., 0] - listed[..., :-1].sum(axis=2), 0)
        return Shortlist(pages, prior + LEAST, listed, sums)

    def count_alike(self, shortlist: Shortlist, now: Ids, candidates: Ids) -> None:
        """Count the clicks from pages shaped like this one to pages shaped like each candidate."""
        ids, counts, totals = self.singles.read(_shape(now))
        same = _move(now[:, None], candidates)[..., None] == ids[:, None]
        shortlist.counts[ALIKE] = (same @ counts[..., SLOW, None])[..., 0]
        shortlist.totals[ALIKE] = totals[:, SLOW, None]

    def learn(self, trail: Ids, source: Ids, target: Ids, weight: Floats) -> None:
        """Count views, given the trail and facets before each. The clicks come first."""
        clicks = len(trail)
        page, clicked = target[:, PAGE], weight[:clicks]
        self.singles.learn(
            np.concatenate(
                [trail[:, 0], _folder(source), _shape(source), np.full(len(page), _SITE)]
            ),
            np.concatenate([page[:clicks], page[:clicks], _move(source, target[:clicks]), page]),
            np.concatenate([clicked, clicked, clicked, weight]),
        )
        if clicks:
            self.pairs.learn(_pair(trail), page[:clicks], clicked)


_SITE = np.uint64(1)


def _folder(facets: Ids) -> Ids:
    return facets[:, FOLDER] + np.uint64(2)  # moved, as /news is both a folder and a page


def _shape(facets: Ids) -> Ids:
    return facets[:, SHAPE] + np.uint64(3)


def _pair(trail: Ids) -> Ids:
    return mix(trail[:, 0], trail[:, 1])


def _move(source: Ids, target: Ids) -> Ids:
    move: Ids = target[..., SHAPE] + (target[..., NUMBER] == source[..., NUMBER])
    return move


def _groups(pages: Ids) -> Ints:
    """For each element, a flat index into its own row that it shares with the equal ones there."""
    order = pages.argsort() + np.arange(0, pages.size, pages.shape[1])[:, None]
    ordered = pages.ravel()[order]
    changes = np.zeros(pages.shape, bool)
    changes[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    group = np.empty(pages.size, np.int64)
    group[order] = changes.cumsum(axis=1) + np.arange(0, pages.size, pages.shape[1])[:, None]
    return group.reshape(pages.shape)

"""Counts of the clicks made in each context, and the shortlist of next pages that they suggest.

These are counted apart from `stats.transitions`, which has no pairs of pages, no memories measured
in clicks, and already holds the clicks that the ranker has yet to be tested on. Refilling these
tables from it every quarter of an hour loses 1.4% of the right first guesses on the NASA log.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Floats, Ids, Ints, Singles
from pagecast_models.next_page.facets import FOLDER, NUMBER, PAGE, SHAPE
from pagecast_models.next_page.hashing import mix
from pagecast_models.next_page.successors import FAST, MEDIUM, SLOW, Successors
from pagecast_models.stats.trails import NO_PAGE

CANDIDATES = 31  # and one more column, for all other pages
SLOTS, PAIR_SLOTS = 32, 6  # successors kept for a context, and for a pair of pages

# The sources of counts. Those before PAIR also vote on the prior.
HERE = 0  # clicks from the current page
BACK, BACK_2 = 1, 2  # from the two before it, to which the back button returns without a request
FROM_FOLDER = 3  # from any page of its folder
NEARBY = 4  # views of the pages of its folder
INTO = 5  # clicks to it, by where they came from
ON_SITE = 6  # the site's latest views
PAIR = 7  # clicks from it that followed the same page
HERE_MEDIUM, HERE_FAST = 8, 9  # its latest clicks
ALIKE = 10  # clicks between pages of the same shapes
SOURCES = 11

# A page with few clicks falls back on the other sources: the share of each in its prior, and the
# clicks that they stand for together. The ranker corrects the result.
FALLBACK = np.array([0, 0.2, 0.05, 0.3, 0.15, 0.1, 0.15], np.float32)
FALLBACK_CLICKS = 8
REVISIT = 0.03  # the share of the fallback that each page of the session gets
LEAST = 1e-3  # added to every prior
LEAST_UNLISTED = 0.01  # the prior of all the pages that are not listed
SESSION_MERIT = 0.02  # added when choosing whom to list, for pages of the session and the pair

_TAGS = np.arange(SOURCES, dtype=np.uint64)  # added to an id, to tell its contexts apart
_TAGS[[BACK, BACK_2]] = HERE
_COLUMN_BITS = np.uint64(511)
_SLOT_SOURCE = np.repeat(np.arange(PAIR), SLOTS)


@dataclass(frozen=True)
class Shortlist:
    """[view, candidate] arrays. The last candidate stands for all other pages."""

    pages: Ids  # NO_PAGE in the last column, and where there are too few
    prior: Singles  # a first guess at each one's probability
    counts: Singles  # [source, view, candidate]
    totals: Singles  # [source, view, 1]

    @classmethod
    def of(cls, pages: Ids, prior: Floats, counts: Singles, totals: Singles) -> Self:
        """Give the last column what the others leave."""
        pages[:, -1] = NO_PAGE
        prior[:, -1] = np.maximum(1 - prior[:, :-1].sum(axis=1), LEAST_UNLISTED)
        counts[..., -1] = np.maximum(totals - counts[..., :-1].sum(axis=2), 0)
        return cls(pages, (prior + LEAST).astype(np.float32), counts, totals[..., None])


@dataclass
class Contexts:
    """A trail is given as ids [view, back], and other pages as their facets [view, facet]."""

    singles: Successors = field(default_factory=lambda: Successors.of(SLOTS))
    pairs: Successors = field(default_factory=lambda: Successors.of(PAIR_SLOTS))

    def shortlist(self, trail: Ids, here: Ids) -> Shortlist:
        """The likeliest pages by the prior. The counts of ALIKE wait for `count_alike`."""
        views = len(trail)
        contexts = np.zeros((views, PAIR), np.uint64)
        contexts[:, :FROM_FOLDER], contexts[:, INTO] = trail[:, :FROM_FOLDER], trail[:, 0]
        contexts[:, FROM_FOLDER] = contexts[:, NEARBY] = here[:, FOLDER]
        ids, counts, totals = self.singles.read(contexts + _TAGS[:PAIR])
        pair_ids, pair_counts, pair_totals = self.pairs.read(_pair(trail))
        counts[:, ON_SITE, :, SLOW] = counts[:, ON_SITE, :, MEDIUM]
        totals[:, ON_SITE, SLOW] = totals[:, ON_SITE, MEDIUM]

        # Every slot, and every page of the trail, casts a vote for the page that it names.
        named = np.concatenate([ids.reshape(views, -1), pair_ids, trail], axis=1)
        group, slots = _groups(named), PAIR * SLOTS
        own = totals[:, HERE, SLOW, None] + FALLBACK_CLICKS
        trust = FALLBACK * (FALLBACK_CLICKS / own) / (totals[..., SLOW] + 1)
        trust[:, HERE] = 1 / own[:, 0]
        votes = np.zeros(named.shape)
        votes[:, :slots] = (counts[..., SLOW] * trust[..., None]).reshape(views, -1)
        votes[:, slots + PAIR_SLOTS :] = (trail != NO_PAGE) * (REVISIT * FALLBACK_CLICKS / own)
        prior = np.bincount(group.ravel(), votes.ravel(), named.size)
        pages = np.zeros(named.size, np.uint64)
        pages[group] = named

        # What is recent, or belongs to this session, is listed even if its prior is low.
        merit = prior + LEAST * LEAST
        merit[group[:, :SLOTS]] += counts[:, HERE, :, MEDIUM] / (totals[:, HERE, MEDIUM, None] + 1)
        merit[group[:, slots:]] += SESSION_MERIT
        merit *= pages != NO_PAGE
        view = np.arange(views)[:, None]
        best = (-merit).reshape(named.shape).argsort()[:, : CANDIDATES + 1] + view * named.shape[1]

        column = np.full(named.size, CANDIDATES)
        column[best] = np.arange(CANDIDATES + 1)
        column = column[group] + view * (CANDIDATES + 1)
        listed = np.zeros((SOURCES, best.size), np.float32)
        listed[_SLOT_SOURCE, column[:, :slots]] = counts[..., SLOW].reshape(views, -1)
        listed[PAIR, column[:, slots : slots + PAIR_SLOTS]] = pair_counts[..., SLOW]
        listed[HERE_MEDIUM, column[:, :SLOTS]] = counts[:, HERE, :, MEDIUM]
        listed[HERE_FAST, column[:, :SLOTS]] = counts[:, HERE, :, FAST]
        sums = np.zeros((SOURCES, views), np.float32)
        sums[:PAIR], sums[PAIR] = totals[..., SLOW].T, pair_totals[:, SLOW]
        sums[HERE_MEDIUM : HERE_FAST + 1] = totals[:, HERE, MEDIUM:].T
        return Shortlist.of(pages[best], prior[best], listed.reshape(-1, *best.shape), sums)

    def count_alike(self, shortlist: Shortlist, here: Ids, candidates: Ids) -> None:
        """Count the clicks from pages shaped like this one to pages shaped like each candidate."""
        ids, counts, totals = self.singles.read(here[:, SHAPE] + _TAGS[ALIKE])
        same = _move(here[:, None], candidates)[..., None] == ids[:, None]
        shortlist.counts[ALIKE] = (same @ counts[..., SLOW, None])[..., 0]
        shortlist.totals[ALIKE] = totals[:, SLOW, None]

    def learn(self, trail: Ids, source: Ids, target: Ids, weight: Floats) -> None:
        """Count views of `target` pages. The first are clicks, from `source` after `trail`."""
        self.learn_singles(trail[:, 0], source, target, weight)
        if clicks := len(trail):
            self.pairs.learn(_pair(trail), target[:clicks, PAGE], weight[:clicks])

    def learn_singles(self, left: Ids, source: Ids, target: Ids, weight: Floats) -> None:
        """The same, if only the id of the page that each click `left` is known."""
        clicks = len(left)
        page, reached = target[:, PAGE], target[:clicks, PAGE]
        counted = {
            HERE: (left, reached),
            FROM_FOLDER: (source[:, FOLDER], reached),
            NEARBY: (target[:, FOLDER], page),
            INTO: (reached, left),
            ON_SITE: (np.zeros_like(page), page),
            ALIKE: (source[:, SHAPE], _move(source, target[:clicks])),
        }
        self.singles.learn(
            np.concatenate([context + _TAGS[kind] for kind, (context, _) in counted.items()]),
            np.concatenate([successor for _, successor in counted.values()]),
            np.concatenate([weight[: len(context)] for context, _ in counted.values()]),
        )


def _pair(trail: Ids) -> Ids:
    return mix(trail[:, 0], trail[:, 1])


def _move(source: Ids, target: Ids) -> Ids:
    """The target's shape, and whether it keeps the source's number."""
    move: Ids = target[..., SHAPE] + (target[..., NUMBER] == source[..., NUMBER])
    return move


def _groups(pages: Ids) -> Ints:
    """For each element, a flat index into its own row that it shares with the equal ones there."""
    # Sorting values is quicker than sorting indices, so the column replaces an id's low bits.
    columns = np.arange(pages.shape[1], dtype=np.uint64)
    starts = np.arange(0, pages.size, pages.shape[1])[:, None]
    tagged = np.sort(pages & ~_COLUMN_BITS | columns)
    order, ordered = (tagged & _COLUMN_BITS).view(np.int64) + starts, tagged & ~_COLUMN_BITS
    changes = np.zeros(pages.shape, bool)
    changes[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    group = np.empty(pages.size, np.int64)
    group[order] = changes.cumsum(axis=1) + starts
    return group.reshape(pages.shape)

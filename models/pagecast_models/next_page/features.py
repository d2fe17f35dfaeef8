"""Features from counts and from the visitor's habits, each of about unit size.

A group is an array [feature, view, candidate], or one that broadcasts to it.
"""

from typing import Any, TypeAlias

import numpy as np

from pagecast_models.core.arrays import Bools
from pagecast_models.next_page.likeness import KNOWN, Likeness
from pagecast_models.next_page.shortlist import (
    BACK,
    BACK_2,
    CANDIDATES,
    HERE_FAST,
    PAIR,
    Shortlist,
)
from pagecast_models.stats.trails import NO_PAGE, Singles, Trails

Group: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[Any]]

REFINEMENTS = slice(PAIR, HERE_FAST + 1)  # narrower counts, which the prior leaves out
REFINEMENT_CLICKS = 12
START_WEIGHTS = (0.7, 0.5, 0.1)  # of the refinements, which are the first features
USUAL_WAIT_S = 40  # stands in for the waits of a path that was asked about

_OLDER = np.triu(np.ones((KNOWN, KNOWN), bool), 1)
_LISTED = np.arange(CANDIDATES + 1) < CANDIDATES


def log_share(share: Singles) -> Singles:
    scaled: Singles = np.log(share + 0.003) / 3 + 1
    return scaled


def of_counts(shortlist: Shortlist, seen: Bools) -> list[Group]:
    """How often the candidate was next, after each kind of context, and what is left to see."""
    counts, totals, prior = shortlist.counts, shortlist.totals, shortlist.prior
    share = counts / (totals + 1)
    refined = counts[REFINEMENTS] / prior + REFINEMENT_CLICKS
    unseen = prior * (~seen & _LISTED)
    return [
        np.log(refined / (totals[REFINEMENTS] + REFINEMENT_CLICKS)),
        np.log1p(0.2 * share[BACK : BACK_2 + 1] / prior),
        log_share(share),
        2 * share,
        np.log1p(totals) / 3,
        np.log(prior)[None] / 2,
        (unseen / (unseen.max(axis=1, keepdims=True) + 1e-6))[None],
        2 * (prior * seen).sum(axis=1, keepdims=True)[None],
        ~_LISTED[None, None],
    ]


def of_stays(trails: Trails, likeness: Likeness) -> Group:
    """For a page seen before: how long ago that was, and how long the visitor stayed."""
    waits_s = _waits_s(trails)
    spans_s = np.zeros((2, len(trails), KNOWN), np.float32)
    spans_s[0, :, 1:], spans_s[1, :, 1:] = waits_s.cumsum(axis=1), waits_s
    spans: Group = np.log1p(spans_s)[:, np.arange(len(trails))[:, None], likeness.back] / 3
    return spans


def of_session(trails: Trails) -> Singles:
    """[feature, view]: the session's depth, its reloads and returns, and its pace."""
    pages = trails.pages[:, :KNOWN]
    viewed = pages != NO_PAGE
    repeats = (pages[:, :, None] == pages[:, None]) & viewed[:, None] & _OLDER
    repeated, known = repeats.any(axis=2), viewed.sum(axis=1)
    waits = np.log1p(_waits_s(trails)) / 3
    columns = [
        np.log(np.minimum(trails.depth, 100)) / 2,
        known == 1,
        repeats[:, 0, 1],
        repeats[:, 0, 2],
        repeated[:, 0],
        2 * repeated.sum(axis=1) / known,
        3 * repeats.diagonal(1, 1, 2).sum(axis=1) / known,
        waits[:, 0],
        waits.sum(axis=1) / np.maximum(known - 1, 1),
    ]
    return np.array(columns, np.float32)


def _waits_s(trails: Trails) -> Singles:
    waits_s = trails.waits_s[:, : KNOWN - 1]
    return np.where(np.isnan(waits_s), np.float32(USUAL_WAIT_S), waits_s)

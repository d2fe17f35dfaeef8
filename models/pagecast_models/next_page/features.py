"""Features from counts and from the visitor's habits, each scaled to about unit size.

A group is an array [feature, view, candidate], or one that broadcasts to it.
"""

from typing import Any, TypeAlias

import numpy as np

from pagecast_models.core.arrays import Bools, Singles
from pagecast_models.next_page.likeness import KNOWN, Likeness
from pagecast_models.next_page.shortlist import (
    BACK,
    BACK_2,
    CANDIDATES,
    HERE_FAST,
    PAIR,
    Shortlist,
)
from pagecast_models.next_page.waits import USUAL_WAIT_S
from pagecast_models.stats.trails import NO_PAGE, Trails

Group: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[Any]]

REFINEMENTS = slice(PAIR, HERE_FAST + 1)  # narrower counts, which the prior leaves out
REFINEMENT_CLICKS = 12  # how much each of them leans on the prior
START_WEIGHTS = (0.7, 0.5, 0.1)  # of the refinements, which are the first features
LEAST_SHARE = 0.003  # added before a log is taken
BACK_BUTTON_SHARE = 0.2  # of clicks, that are made from an earlier page of the session
DEEPEST = 100  # views; longer sessions look alike

_OLDER = np.triu(np.ones((KNOWN, KNOWN), bool), 1)
_LISTED = np.arange(CANDIDATES + 1) < CANDIDATES


def _log_share(share: Singles) -> Singles:
    scaled: Singles = np.log(share + LEAST_SHARE) / 3 + 1
    return scaled


def of_counts(shortlist: Shortlist, seen: Bools) -> list[Group]:
    """How often the candidate was next, after each kind of context, and how its prior compares
    with those of the pages that the visitor has and has not seen.
    """
    counts, totals, prior = shortlist.counts, shortlist.totals, shortlist.prior
    share = counts / (totals + 1)
    refined = counts[REFINEMENTS] / prior + REFINEMENT_CLICKS
    unseen = prior * (~seen & _LISTED)
    return [
        np.log(refined / (totals[REFINEMENTS] + REFINEMENT_CLICKS)),
        np.log1p(BACK_BUTTON_SHARE * share[BACK : BACK_2 + 1] / prior),
        _log_share(share),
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
        np.log(np.minimum(trails.depth, DEEPEST)) / 2,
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
    """The waits of a path that was asked about are unknown, and are taken to be usual."""
    waits_s = trails.waits_s[:, : KNOWN - 1]
    return np.where(np.isnan(waits_s), np.float32(USUAL_WAIT_S), waits_s)

"""What the ranker is told about each candidate for the next page."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.arrays import Bools, Ids, Ints
from pagecast_models.next_page import catalog as facet
from pagecast_models.next_page.catalog import Catalog
from pagecast_models.next_page.hashing import mix
from pagecast_models.next_page.links import (
    BACK,
    BACK_2,
    HERE_FAST,
    HERE_MEDIUM,
    PAIR,
    Links,
    Shortlist,
)
from pagecast_models.trails import NO_PAGE, TRAIL_LENGTH, Singles, Trails, page_id

KNOWN = TRAIL_LENGTH - 1  # a click's trail, rewound, holds no more than this
REFINEMENTS = [PAIR, HERE_MEDIUM, HERE_FAST]
REFINEMENT_CLICKS = 12
USUAL_WAIT = np.log1p(40) / 3
START_WEIGHTS = (0.7, 0.5, 0.1)  # of the refinements, which are the first features

_COMPARED = facet.ANCESTORS.start + 2  # the plain facets, and the first two folders
_RECENCY = (0.8 ** np.arange(KNOWN)).astype(np.float32)
_OLDER = np.triu(np.ones((KNOWN, KNOWN), bool), 1)
_INDEX = np.uint64(page_id(""))  # the file name of a path that ends in a slash


@dataclass(frozen=True)
class Choices:
    """[view, candidate] arrays. The last candidate stands for all other pages."""

    here: Ids  # [view, facet] of the current page
    pages: Ids
    offered: Bools  # False where a column holds no page that can be named
    public: Bools
    prior: Singles  # log probability
    features: Singles  # [feature, view, candidate], each of about unit size
    crosses: Ids  # [kind, view, candidate]: combinations that get a weight of their own

    @classmethod
    def of(cls, trails: Trails, names: Mapping[int, str], catalog: Catalog, links: Links) -> Self:
        ids = trails.pages[:, :KNOWN]
        trail, _ = catalog.describe(ids, names)
        shortlist = links.shortlist(ids, trail)
        candidates, rows = catalog.describe(shortlist.pages, names)
        links.count_alike(shortlist, trail[:, 0], candidates)
        counts = catalog.store.counts[rows].transpose(2, 0, 1)
        totals = np.array([catalog.views, catalog.recent_views], np.float32)[:, None, None]
        offered = candidates[..., facet.PAGE] != NO_PAGE
        other = np.zeros((1, *offered.shape), bool)
        other[..., -1] = offered[:, -1] = True

        # Facets first, so that the long axes are the inner ones.
        ours = np.ascontiguousarray(candidates[..., : facet.TEXT.start].transpose(2, 0, 1))
        theirs = np.ascontiguousarray(trail[..., : facet.TEXT.start].T)[..., None]
        same = (ours[:_COMPARED, None] == theirs[:_COMPARED]) & (ours[:_COMPARED, None] != 0)
        steps = _steps(ours, theirs[:, 0])
        prior = np.log(shortlist.prior)
        groups = [
            *_count_features(shortlist),
            prior[None] / 2,
            other,
            _log_share(counts[: facet.PUBLIC] / (totals + 1)),
            *_trail_features(ours, theirs, same),
            (shortlist.pages == trails.entry[:, None])[None],
            steps / np.float32(2),
            _text_features(candidates, trail),
            _session_features(trails, ids)[..., None],
        ]
        features = np.empty((sum(map(len, groups)), *offered.shape), np.float32)
        start = 0
        for group in groups:
            features[start : start + len(group)] = group
            start += len(group)
        crosses = _crosses(ours, theirs[:, 0], same[facet.PAGE], steps)
        public = counts[facet.PUBLIC] > 0
        return cls(trail[:, 0], shortlist.pages, offered, public, prior, features, crosses)


def _log_share(share: Singles) -> Singles:
    scaled: Singles = np.log(share + 0.003) / 3 + 1
    return scaled


def _count_features(shortlist: Shortlist) -> list[Singles]:
    """How often the candidate was next, after each kind of context."""
    counts, totals, prior = shortlist.counts, shortlist.totals, shortlist.prior
    share = counts / (totals + 1)
    refined = (counts[REFINEMENTS] / prior + REFINEMENT_CLICKS) / (
        totals[REFINEMENTS] + REFINEMENT_CLICKS
    )
    after_going_back = np.log1p(0.2 * share[BACK : BACK_2 + 1] / prior)
    return [np.log(refined), after_going_back, _log_share(share), 2 * share, np.log1p(totals) / 3]


def _trail_features(ours: Ids, theirs: Ids, same: Bools) -> list[Singles | Bools]:
    """How the candidate resembles the session's pages. `same` is [facet, back, view, candidate]."""
    seen, shaped = same[facet.PAGE], same[facet.SHAPE]
    kinds = [facet.PAGE, facet.SHAPE]
    came_from_here = theirs[kinds, 1:] == theirs[kinds, :1]
    step = (ours[facet.NUMBER] - theirs[facet.NUMBER]).view(np.int64)
    others = np.concatenate([same[1:] & ~seen, [shaped & (step == 1), shaped & (step == -1)]])
    return [
        seen[:3],
        np.array([seen[3:].any(axis=0), seen.any(axis=0)]),
        np.log1p(seen.sum(axis=0, dtype=np.float32))[None],
        (same[kinds, :-1] & came_from_here).any(axis=1),
        same[1 : facet.ANCESTORS.start, 0],
        (_RECENCY @ others.reshape(len(others), KNOWN, -1)).reshape(-1, *step.shape[1:]) * 0.7,
        np.array(
            [
                ours[facet.FILE] == _INDEX,
                np.broadcast_to(theirs[facet.FILE, 0] == _INDEX, step.shape[1:]),
            ]
        ),
    ]


def _steps(ours: Ids, here: Ids) -> Singles:
    """Folders that the current page shares with the candidate, and those up and down to it."""
    there, here = ours[facet.ANCESTORS], here[facet.ANCESTORS]
    within = here != 0
    shared = (there == here) & within
    steps = np.array([shared, within & ~shared, (there != 0) & ~shared])
    counted: Singles = steps.sum(axis=1, dtype=np.float32)
    return counted


def _text_features(candidates: Ids, trail: Ids) -> Singles:
    """The share of each path that is a prefix in common with the last two."""
    ours = candidates[..., facet.TEXT].view(np.uint8)
    theirs = trail[:, :2, facet.TEXT].view(np.uint8).transpose(1, 0, 2)[:, :, None]
    length, length_here = _prefix(ours != 0) + 1, _prefix(theirs[0] != 0) + 1
    common = np.minimum(_prefix(ours == theirs), length)
    return np.concatenate([common / length, common[:1] / length_here], dtype=np.float32)


def _prefix(holds: Bools) -> Ints:
    holds[..., -1] = False
    length: Ints = holds.argmin(axis=-1)
    return length


def _session_features(trails: Trails, ids: Ids) -> Singles:
    """[feature, view]: the visitor's habits. The waits of a path that was asked about are NaN."""
    viewed = ids != NO_PAGE
    repeats = (ids[:, :, None] == ids[:, None]) & viewed[:, None] & _OLDER
    known = viewed.sum(axis=1)
    waits = np.log1p(trails.waits_s[:, : KNOWN - 1]) / 3
    waits[np.isnan(waits)] = USUAL_WAIT
    columns = [
        np.log(np.minimum(trails.depth, 100)) / 2,
        known == 1,
        repeats[:, 0, 1],
        repeats[:, 0, 2],
        repeats[:, 0].any(axis=1),
        2 * repeats.any(axis=2).sum(axis=1) / known,
        3 * repeats.diagonal(1, 1, 2).sum(axis=1) / known,
        waits[:, 0],
        waits.sum(axis=1) / np.maximum(known - 1, 1),
    ]
    return np.array(columns, np.float32)


def _crosses(ours: Ids, here: Ids, seen: Bools, steps: Singles) -> Ids:
    """A page, a link, a move between file names, and a return from a page: each seen or not."""
    was_seen = seen.any(axis=0)
    first, second, third = np.zeros((3, 4, *was_seen.shape), np.uint64)
    first[0] = first[1] = ours[facet.PAGE]
    second[1] = second[3] = here[facet.PAGE]
    first[2], second[2] = ours[facet.FILE], here[facet.FILE]
    third[:] = was_seen
    third[2] += (np.minimum(steps[1], 2) * 4 + np.minimum(steps[2], 1) * 2).astype(np.uint64)
    third[3] += np.minimum(seen.argmax(axis=0), 3).astype(np.uint64)
    return mix(first, second, third + np.arange(4, dtype=np.uint64)[:, None, None] * 16)

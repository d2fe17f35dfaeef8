"""Features from paths: how a candidate resembles the pages of the session.

They carry over between pages: who opened the photos of two articles will open those of a third.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Bools, Ids, Ints, Singles
from pagecast_models.next_page.facets import ANCESTORS, FILE, FOLDER, NUMBER, PAGE, SHAPE, TEXT
from pagecast_models.next_page.hashing import mix
from pagecast_models.stats.trails import TRAIL_LENGTH, page_id

KNOWN = TRAIL_LENGTH - 1  # a click's trail, rewound, holds no more than this

_PLAIN = ANCESTORS.start  # facets before the folders
_COMPARED = _PLAIN + 2  # those, and the first two folders
_RECENCY = (0.7 * 0.8 ** np.arange(KNOWN)).astype(np.float32)  # a view's weight, by how far back
_INDEX = np.uint64(page_id(""))  # the file name of a path that ends in a slash
_KINDS = np.arange(4, dtype=np.uint64)[:, None, None] * np.uint64(16)


@dataclass(frozen=True)
class Likeness:
    """Facets are the first axis, so that the long axes are the inner ones."""

    candidates: Ids  # [facet, view, candidate]
    trail: Ids  # [facet, back, view, 1]
    same: Bools  # [facet, back, view, candidate]
    seen: Bools  # [view, candidate]
    back: Ints  # how many views ago; 0 if never
    steps: Singles  # folders that it shares with the current page, and those up and down to it
    prefixes: Singles  # what its path and the last two have in common, as shares of them

    @classmethod
    def of(cls, candidates: Ids, trail: Ids) -> Self:
        """From facets [view, candidate, facet] and [view, back, facet]."""
        ours = np.ascontiguousarray(candidates[..., : TEXT.start].transpose(2, 0, 1))
        theirs = np.ascontiguousarray(trail[..., : TEXT.start].T)[..., None]
        same = (ours[:_COMPARED, None] == theirs[:_COMPARED]) & (ours[:_COMPARED, None] != 0)
        there, here = ours[ANCESTORS], theirs[ANCESTORS, 0]
        apart, within = there != here, here != 0
        steps = np.array([within & ~apart, within & apart, (there != 0) & apart])
        return cls(
            ours,
            theirs,
            same,
            seen=same[PAGE].any(axis=0),
            back=same[PAGE].argmax(axis=0),
            steps=steps.sum(axis=1, dtype=np.float32),
            prefixes=_prefixes(candidates[..., TEXT], trail[:, :2, TEXT]),
        )

    def to_session(self) -> list[Singles | Bools]:
        """Whether the visitor opened the candidate or pages like it, and after which pages."""
        same, trail, visits = self.same, self.trail, self.same[PAGE]
        step = (self.candidates[NUMBER] - trail[NUMBER]).view(np.int64)
        in_sequence = same[SHAPE] & np.array([step == 1, step == -1])
        others = np.concatenate([same[SHAPE:] & ~visits, in_sequence])
        # Where the visitor was on a page like the current one, and on the current one itself.
        like_here = trail[:_PLAIN, 1:] == trail[:_PLAIN, :1]
        here, elsewhere = like_here[PAGE], like_here[SHAPE] & ~like_here[PAGE]
        return [
            visits[:3],
            np.array([visits[3:].any(axis=0), self.seen]),
            np.log1p(visits.sum(axis=0, dtype=np.float32))[None],
            (_RECENCY @ others.reshape(len(others), KNOWN, -1)).reshape(-1, *self.seen.shape),
            (same[:_PLAIN, :-1] & like_here).any(axis=1),
            (same[SHAPE:_PLAIN, :-1] & (here & (here.cumsum(axis=0) == 1))).any(axis=1)
            & ~self.seen,
            np.array([elsewhere[0], elsewhere[1], elsewhere.any(axis=0), like_here[FOLDER, 0]]),
            (np.sign(step[0]) * same[SHAPE, 0]).astype(np.float32)[None],
        ]

    def to_current_page(self) -> list[Singles | Bools]:
        ours, here = self.candidates, self.trail[:, 0]
        return [
            self.same[SHAPE:_PLAIN, 0],
            np.array([ours[FILE] == _INDEX, ours[NUMBER] != 0]),
            np.array([here[FILE] == _INDEX, here[NUMBER] != 0]),
            self.steps / 2,
            self.prefixes,
        ]

    def crosses(self) -> Ids:
        """Keys for a page, a link, a move between file names, and a return from a page."""
        ours, here = self.candidates, self.trail[:, 0]
        target, source, manner = np.zeros((3, len(_KINDS), *self.seen.shape), np.uint64)
        target[0] = target[1] = ours[PAGE]
        source[1] = source[3] = here[PAGE]
        target[2], source[2] = ours[FILE], here[FILE]
        manner[2] = np.minimum(self.steps[1], 2) * 4 + np.minimum(self.steps[2], 1) * 2
        manner[3] = np.minimum(self.back, 3)
        return mix(target, source, manner + self.seen + _KINDS)


def _prefixes(candidates: Ids, latest: Ids) -> Singles:
    ours, theirs = candidates.view(np.uint8), latest.view(np.uint8).transpose(1, 0, 2)[:, :, None]
    length, length_here = _run(ours != 0) + 1, _run(theirs[0] != 0) + 1
    common = np.minimum(_run(ours == theirs), length)
    return np.concatenate([common / length, common[:1] / length_here], dtype=np.float32)


def _run(holds: Bools) -> Ints:
    """The number of leading trues along the last axis, whose last element is taken for false."""
    holds[..., -1] = False
    length: Ints = holds.argmin(axis=-1)
    return length

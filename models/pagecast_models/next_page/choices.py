"""The candidates for each view's next page, described for the ranker."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Bools, Ids, Singles
from pagecast_models.next_page import features
from pagecast_models.next_page.facets import PAGE, describe
from pagecast_models.next_page.likeness import KNOWN, Likeness
from pagecast_models.next_page.shortlist import Contexts
from pagecast_models.stats.pages import Pages
from pagecast_models.stats.trails import NO_PAGE, Trails


@dataclass(frozen=True)
class Choices:
    """[view, candidate] arrays. The last candidate stands for all other pages."""

    here: Ids  # [view, facet] of the current page
    pages: Ids
    offered: Bools  # False where a column holds no page that can be named
    prior: Singles  # log probability
    features: Singles  # [feature, view, candidate]
    crosses: Ids  # [kind, view, candidate]: combinations that get a weight of their own

    @classmethod
    def of(cls, trails: Trails, names: Mapping[int, str], known: Pages, contexts: Contexts) -> Self:
        ids = trails.pages[:, :KNOWN]
        trail = describe(ids, known, names)
        here = trail[:, 0]
        shortlist = contexts.shortlist(ids, here)
        candidates = describe(shortlist.pages, known, names)
        contexts.count_alike(shortlist, here, candidates)
        offered = candidates[..., PAGE] != NO_PAGE
        offered[:, -1] = True

        likeness = Likeness.of(candidates, trail)
        groups = [
            *features.of_counts(shortlist, likeness.seen),
            (shortlist.pages == trails.entry[:, None])[None],
            features.of_stays(trails, likeness),
            features.of_session(trails)[..., None],
            *likeness.to_session(),
            *likeness.to_current_page(),
        ]
        stacked = np.empty((sum(map(len, groups)), *offered.shape), np.float32)
        start = 0
        for group in groups:
            stacked[start : start + len(group)] = group
            start += len(group)
        prior = np.log(shortlist.prior)
        return cls(here, shortlist.pages, offered, prior, stacked, likeness.crosses())

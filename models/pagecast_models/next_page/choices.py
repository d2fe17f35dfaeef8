"""The candidates for each view's next page, described for the ranker."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Bools, Ids
from pagecast_models.next_page import features
from pagecast_models.next_page.catalog import PAGE, PUBLIC, Catalog
from pagecast_models.next_page.likeness import KNOWN, Likeness
from pagecast_models.next_page.links import Links
from pagecast_models.stats.trails import NO_PAGE, Singles, Trails


@dataclass(frozen=True)
class Choices:
    """[view, candidate] arrays. The last candidate stands for all other pages."""

    here: Ids  # [view, facet] of the current page
    pages: Ids
    offered: Bools  # False where a column holds no page that can be named
    public: Bools
    prior: Singles  # log probability
    features: Singles  # [feature, view, candidate]
    crosses: Ids  # [kind, view, candidate]: combinations that get a weight of their own

    @classmethod
    def of(cls, trails: Trails, names: Mapping[int, str], catalog: Catalog, links: Links) -> Self:
        ids = trails.pages[:, :KNOWN]
        trail, _ = catalog.describe(ids, names)
        here = trail[:, 0]
        shortlist = links.shortlist(ids, here)
        candidates, rows = catalog.describe(shortlist.pages, names)
        links.count_alike(shortlist, here, candidates)
        counts = catalog.store.counts.take(rows, 0).transpose(2, 0, 1)
        views = np.array([catalog.views, catalog.recent_views], np.float32)[:, None, None]
        offered = candidates[..., PAGE] != NO_PAGE
        offered[:, -1] = True

        likeness = Likeness.of(candidates, trail)
        groups = [
            *features.of_counts(shortlist, likeness.seen),
            features.log_share(counts[:PUBLIC] / (views + 1)),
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
        public, prior = counts[PUBLIC] > 0, np.log(shortlist.prior)
        return cls(here, shortlist.pages, offered, public, prior, stacked, likeness.crosses())

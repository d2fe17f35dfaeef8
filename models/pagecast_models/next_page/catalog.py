"""The pages that the model knows: their names, how their paths are built, and their popularity."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from pagecast_models.core.arrays import Floats, Ids, Ints
from pagecast_models.core.store import Store
from pagecast_models.stats.trails import NO_PAGE, page_id

# Columns of a page's facets. All are 0 for a page whose name is unknown.
PAGE = 0
SHAPE = 1  # the path without its numbers: /news/17/photos is like /news/18/photos
NUMBER = 2  # the last number in the path, plus 1; 0 without one
FOLDER = 3
FILE = 4  # the shape of the last segment
SUFFIX = 5
ANCESTORS = slice(6, 11)  # the first folder, the first two... then 0
TEXT = slice(11, 17)  # the path's first bytes
FACETS = TEXT.stop

VIEWS, RECENT_VIEWS, PUBLIC = range(3)
RECENT_HALF_LIFE_S = 1200

_NUMBER = re.compile(r"[0-9]+")


def facets_of(page: str) -> Ids:
    shape, numbers = _NUMBER.sub("0", page), _NUMBER.findall(page)
    folder, file = page.rpartition("/")[0], shape.rpartition("/")[2]
    parts = page, shape, "", folder, file, file.partition(".")[2]
    folders = folder.split("/")[1:][: ANCESTORS.stop - ANCESTORS.start]
    ids = [*map(page_id, parts), *map(page_id, accumulate(f"/{name}" for name in folders))]
    ids[NUMBER] = int(numbers[-1][-18:]) + 1 if numbers else 0
    facets = np.zeros(FACETS, np.uint64)
    facets[: len(ids)] = ids
    text = page.encode()[: facets[TEXT].nbytes]
    facets[TEXT].view(np.uint8)[: len(text)] = np.frombuffer(text, np.uint8)
    return facets


@dataclass
class Catalog:
    store: Store = field(default_factory=lambda: Store.of((3,), FACETS))
    names: dict[int, str] = field(default_factory=dict)
    views: float = 0
    recent_views: float = 0

    def describe(self, pages: Ids, names: Mapping[int, str]) -> tuple[Ids, Ints]:
        """Each page's facets, in a last axis, and its row. `names` may name pages not known yet."""
        rows = self.store.find(pages)
        facets = self.store.ids.take(rows, 0)
        new = (rows == 0) & (pages != NO_PAGE)
        if new.any():
            listed, unnamed = pages[new].tolist(), np.zeros(FACETS, np.uint64)
            found = {page: facets_of(names[page]) for page in set(listed) if page in names}
            facets[new] = [found.get(page, unnamed) for page in listed]
        return facets, rows

    def learn(
        self, facets: Ids, weight: Floats, names: Mapping[int, str], public: Container[int]
    ) -> None:
        """Count views of pages that `names` holds."""
        pages, first, index = np.unique(facets[:, PAGE], return_index=True, return_inverse=True)
        rows, listed = self.store.admit(pages), pages.tolist()
        self.store.ids[rows] = facets[first]
        self.store.counts[rows, :PUBLIC] += np.bincount(index, weight)[:, None]
        self.store.counts[rows, PUBLIC] = [page in public for page in listed]
        self.names.update((page, names[page]) for page in listed)
        total = float(weight.sum())
        self.views += total
        self.recent_views += total

    def age(self, elapsed_s: float) -> None:
        keep = 0.5 ** (elapsed_s / RECENT_HALF_LIFE_S)
        self.store.counts[:, RECENT_VIEWS] *= keep
        self.recent_views *= keep

    @property
    def size(self) -> int:
        return len(self.store)

    def fade(self, keep: float) -> None:
        self.store.counts[:, VIEWS] *= keep
        self.views *= keep

    def prune(self, limit: int) -> None:
        for page in self.store.prune(self.store.counts[:, VIEWS], limit).tolist():
            del self.names[page]

"""The parts of a page's path, as ids. Pages that share a part can learn from each other."""

import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import accumulate

import numpy as np

from pagecast_models.core.arrays import Ids
from pagecast_models.core.sorting import ranked
from pagecast_models.stats.pages import Pages
from pagecast_models.stats.trails import page_id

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

CACHED_PAGES = 32_768

_NUMBER = re.compile(r"[0-9]+")


@lru_cache(CACHED_PAGES)
def _facets(page: str | None) -> bytes:
    facets = np.zeros(FACETS, np.uint64)
    if page is None:
        return facets.tobytes()
    shape, numbers = _NUMBER.sub("0", page), _NUMBER.findall(page)
    folder, file = page.rpartition("/")[0], shape.rpartition("/")[2]
    parts = page, shape, "", folder, file, file.partition(".")[2]
    folders = folder.split("/")[1:][: ANCESTORS.stop - ANCESTORS.start]
    ids = [*map(page_id, parts), *map(page_id, accumulate(f"/{name}" for name in folders))]
    ids[NUMBER] = int(numbers[-1][-18:]) + 1 if numbers else 0
    facets[: len(ids)] = ids
    text = page.encode()[: facets[TEXT].nbytes]
    facets[TEXT].view(np.uint8)[: len(text)] = np.frombuffer(text, np.uint8)
    return facets.tobytes()


def describe(pages: Ids, known: Pages, names: Mapping[int, str]) -> Ids:
    """Each page's facets, in a last axis. `names` may name pages that are not `known`."""
    distinct, index = ranked(pages.ravel())
    at, found = known.find(distinct)
    named = np.empty(len(distinct), object)
    named[found] = list(map(known.names.__getitem__, at.tolist()))
    named[~found] = list(map(names.get, distinct[~found].tolist()))
    rows = map(_facets, named.tolist())
    return np.frombuffer(b"".join(rows), np.uint64).reshape(-1, FACETS)[index.reshape(pages.shape)]

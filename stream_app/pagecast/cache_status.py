"""What a cache did with a request, in the words of its logs and response headers."""

import re
from enum import IntEnum


class CacheStatus(IntEnum):
    """From `STALE` up, the origin rendered the page; from `EXPIRED` up, the visitor waited for it.

    Stored state holds these numbers.
    """

    UNKNOWN = 0
    BYPASS = 1  # the origin rendered it, and the cache was left as it was
    HIT = 2
    STALE = 3  # an expired copy was served, and is renewed in the background
    EXPIRED = 4
    MISS = 5  # the cache had no copy


# The first that matches counts. nginx says UPDATING while an earlier request renews the copy.
_WORDS = {
    CacheStatus.BYPASS: "pass|pipe|dynamic|uncacheable",
    CacheStatus.STALE: "stale",
    CacheStatus.EXPIRED: "expired|revalidated|refresh",
    CacheStatus.MISS: "miss",
    CacheStatus.HIT: "hit|updating",
}


def read_status(text: str) -> CacheStatus:
    """Of the cache nearest to the visitor, which is the last in a list."""
    nearest = text.rpartition(",")[2].lower().partition(" from ")[0]
    found = (status for status, words in _WORDS.items() if re.search(words, nearest))
    return next(found, CacheStatus.UNKNOWN)

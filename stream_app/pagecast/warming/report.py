"""Whether warming works, as far as the cache's own answers tell."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

import msgspec

Outcome: TypeAlias = Literal[
    "filled",  # a miss, so the cache has the page now
    "already_cached",
    "refreshed",  # a stale copy was served, so no visitor would have waited
    "uncacheable",
    "unknown",  # answered, with no word from a cache
    "refused",  # a redirect, a 4xx or too large a body
    "overloaded",  # 429 or 5xx
    "failed",  # no answer in time
]
Verdict: TypeAlias = Literal["waiting", "working", "refilling", "not_working", "unknown", "dry_run"]

FEWEST = 10  # pages, to blame the lifetime: a new warmer does not know what is cached


class Report(msgspec.Struct):
    """Counts are since the warmer started."""

    target: str
    dry_run: bool
    site: str = ""
    updated_at: float = 0
    verdict: Verdict = "waiting"
    detail: str = "No page has been due yet."
    requests: dict[Outcome, int] = msgspec.field(
        default_factory=lambda: dict.fromkeys(get_args(Outcome), 0)
    )
    dropped: int = 0  # candidates that were outdated before their turn
    checks_hit: int = 0  # second requests, which found a warmed page in the cache
    checks_missed: int = 0
    probes: int = 0  # requests for a cached page, to see whether the cache still has it
    paused_until: float = 0

    # The effect, beside the same visitors at a cache that nobody warms. Both changes are net.
    unwarmed_misses: int = 0  # of the pages that may be warmed
    misses_spared: int = 0
    unwarmed_renders: int = 0
    renders_added: int = 0
    origin_budget: float = 0
    status_logged: bool = False  # if not, what visitors met is inferred from their views

    # What has been learned of the cache.
    lifetime_s: float = 0  # of most pages
    stale_s: float = 0  # for how much longer they are served
    refills: int = 0
    emptied_at: float = 0


def judge(recent: Sequence[tuple[Outcome, str]], confirmed: bool) -> tuple[Verdict, str]:
    """A verdict on the latest outcomes and their reasons. `confirmed`: a check has hit."""
    counts, total = Counter(outcome for outcome, _ in recent), len(recent)
    filled, cached = counts["filled"], counts["already_cached"]
    troubles = Counter(reason for _, reason in recent if reason)
    if troubles.total() > total / 2:
        reason, times = troubles.most_common(1)[0]
        return "not_working", f"{times} of the last {total} pages were not warmed: {reason}."
    if counts["unknown"] > filled + cached:
        return "unknown", (
            "Answers carry no cache status. Have the cache send Cache-Status or X-Cache; "
            "in nginx, `add_header X-Cache-Status $upstream_cache_status;`."
        )
    if total < FEWEST and not confirmed:
        return "unknown", "Too few pages have been fetched to tell."
    if total >= FEWEST and counts["refreshed"] > 4 * filled:
        return "unknown", "The cache serves stale pages, so few visitors would have waited."
    if total >= FEWEST and cached > 4 * filled:
        return "unknown", (
            f"{cached} of the last {total} pages were cached already. "
            "The lifetime is being learned; warming.ttl_s is the first guess."
        )
    if not confirmed:
        return "unknown", "Pages were fetched, but no second request has found one in the cache."
    return "working", f"{filled} of the last {total} pages were put into the cache."

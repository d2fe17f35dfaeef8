"""Whether warming works, as far as the cache's own answers tell."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

import msgspec

Outcome: TypeAlias = Literal[
    "filled",  # a miss, so the cache has the page now
    "already_cached",
    "uncacheable",
    "unknown",  # answered, with no word from a cache
    "refused",  # a redirect, a 4xx or too large a body
    "overloaded",  # 429 or 5xx
    "failed",  # no answer in time
]
Verdict: TypeAlias = Literal["waiting", "working", "not_working", "unknown", "dry_run"]

FEWEST = 10  # pages, to blame the lifetime: a new warmer does not know what is cached


class Report(msgspec.Struct):
    """Counts only grow while the process runs."""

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
    paused_until: float = 0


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
            "Answers carry no cache status. In nginx, "
            "use `add_header X-Cache-Status $upstream_cache_status;`."
        )
    if total < FEWEST and not confirmed:
        return "unknown", "Too few pages have been fetched to tell."
    if total >= FEWEST and cached > 4 * filled:
        return "unknown", (
            f"{cached} of the last {total} pages were cached already. "
            "Is warming.ttl_s shorter than the cache's lifetime?"
        )
    if not confirmed:
        return "unknown", "Pages were fetched, but no second request has found one in the cache."
    return "working", f"{filled} of the last {total} pages were put into the cache."

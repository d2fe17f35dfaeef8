"""What is known of a cache's copies of pages, and of the effect that warming has on them."""

from dataclasses import dataclass
from math import inf

from pagecast.cache_status import CacheStatus
from pagecast_models.core.units import TICK_S
from pagecast_models.warming.lifetime import Duration

NEVER = 0.0

Declared = tuple[float | None, float | None]  # by headers: the lifetime, and the stale period


@dataclass(frozen=True)
class Sighting:
    """What an answer showed of the cache."""

    status: CacheStatus = CacheStatus.UNKNOWN
    age_s: float | None = None
    declared: Declared = (None, None)
    hides_stale: bool = False  # this cache calls a stale copy a hit, in its log too


@dataclass
class Policy:
    """How the cache treats the pages whose headers declare the same."""

    lifetime: Duration
    stale: Duration  # for how long after that a copy is still served


@dataclass(slots=True)
class Copy:
    """A page in the cache."""

    latest: float  # it was last filled no later than this,
    earliest: float = NEVER  # and no earlier than this;
    filled: float = NEVER  # the best guess
    twin: float | None = None  # when the unwarmed twin was filled, if that differs
    policy: Policy | None = None  # None until the warmer has seen its headers
    least_s: float = 0  # bounds on this page's own lifetime
    most_s: float = inf
    lost: bool = False  # it was missing and has not been served since, so it may be uncacheable


@dataclass
class Effect:
    """The misses and renders of the unwarmed twin, and what warming changed."""

    unwarmed_misses: int = 0
    unwarmed_renders: int = 0
    misses_spared: int = 0
    renders_added: int = 0


def expiry(filled: float, lifetime_s: float) -> float:
    """nginx keeps a copy to the end of a whole second. Others drop it up to a second sooner."""
    return filled // 1 + 1 + lifetime_s


def view_times(first: float, last: float, count: int) -> list[float]:
    """A page's views in a tick, taken to be evenly spaced. More than one a second add nothing."""
    if count <= 2:
        return [first, last][:count]
    gaps = min(count - 1, TICK_S)
    return [first + (last - first) * step / gaps for step in range(gaps)] + [last]

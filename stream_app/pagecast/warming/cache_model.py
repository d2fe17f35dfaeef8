"""What the cache holds, followed from visitors' views, logged statuses and the warmer's answers.

Beside each page's copy it follows the copy that an unwarmed twin of the cache would hold. The
difference between the two is the effect of warming.
"""

from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import expm1, inf, sqrt
from operator import itemgetter

from pagecast.cache_status import CacheStatus
from pagecast.records import Warm
from pagecast.warming.copies import (
    NEVER,
    Copy,
    Declared,
    Effect,
    Policy,
    Sighting,
    expiry,
    view_times,
)
from pagecast.warming.purges import PurgeDetector
from pagecast_models.core.units import HOUR_S, TICK_S, WINDOW_S
from pagecast_models.warming.lifetime import SLACK_S, Duration, between

UNKNOWN, BYPASS, HIT, STALE, EXPIRED, MISS = CacheStatus
_STATUSES = {status.name.lower(): status for status in CacheStatus}
# Too short a guess at the stale period costs renders, so guesses grow fast; and faster if the log
# will show too long a guess for free.
STALE_GROWTH, LOGGED_STALE_GROWTH = 20, 100
MOST_POLICIES = 100
FIRST_SIGHTINGS, MOSTLY = 12, 8  # of the latest pages that were requested for the first time
LONGEST_UNWATCHED_S = 600  # that is allowed for, if no log shows what becomes of such pages
SWEEP_S = 600
FORGET_S = HOUR_S  # after a page's copy has gone

# Its time and page; a view's status, or None for the warmer's own hit; and that hit's Age.
_Request = tuple[float, str, CacheStatus | None, float | None]


@dataclass
class CacheModel:
    lifetime_s: float  # until headers or behaviour show otherwise
    stale_s: float = 0
    time: float = NEVER  # of the latest record: what visitors did since then is not known yet
    watched_from: float = inf  # a public page that is not in `copies` has had no view since
    copies: dict[str, Copy] = field(default_factory=dict)
    effect: Effect = field(default_factory=Effect)
    purges: PurgeDetector[tuple[Copy, float]] = field(default_factory=PurgeDetector)
    status_logged: bool = False
    hits: deque[tuple[float, str, float | None]] = field(default_factory=deque)  # ours, with Age

    def __post_init__(self) -> None:
        self._policies: dict[Declared, Policy] = {}
        self._answers: Counter[Declared] = Counter()
        self.usual = self._policy((None, None))
        self._ahead: dict[str, Copy] = {}  # the twin has rendered, where a warmed copy was hit
        self._first_sightings: deque[CacheStatus] = deque(maxlen=FIRST_SIGHTINGS)
        self._hides_stale, self._swept_at = False, NEVER

    @property
    def longest_s(self) -> float:
        """For how long any kind of page is served."""
        return max(1, *(p.lifetime.seconds + p.stale.seconds for p in self._policies.values()))

    @property
    def shortest_stale_s(self) -> float:
        return min(one.stale.seconds for one in self._policies.values())

    @property
    def unwatched_s(self) -> float:
        """For how long before the first record a visit could have left a copy that is now stale."""
        lifetime_s, stale_s = self.durations(None)
        if not stale_s or self.purges.count or self._first_sightings.count(MISS) >= MOSTLY:
            return 0
        stale_s = stale_s if self.status_logged else min(stale_s, LONGEST_UNWATCHED_S)
        return self.watched_from + lifetime_s + stale_s - self.time

    def durations(self, copy: Copy | None) -> tuple[float, float]:
        """A page's lifetime, and its stale period."""
        policy = (copy and copy.policy) or self.usual
        lifetime_s = policy.lifetime.seconds
        if copy and not copy.least_s - SLACK_S <= lifetime_s <= copy.most_s + SLACK_S:
            lifetime_s = between(copy.least_s, copy.most_s)
        return lifetime_s, policy.stale.seconds

    def expected(self, copy: Copy, filled: float, time: float) -> CacheStatus:
        lifetime_s, stale_s = self.durations(copy)
        overdue_s = time - expiry(filled, lifetime_s)
        return HIT if overdue_s < 0 else STALE if overdue_s < stale_s else MISS

    def renders_owed(self, rates: Mapping[str, float]) -> float:
        """Renders that may soon be added without a fetch, by a view that only the twin would hit.

        It is two standard deviations above their expected number, or all of them if that is less.
        """
        chances = []
        for page, copy in list(self._ahead.items()):
            lifetime_s = self.durations(copy)[0]
            twin_expires = expiry(copy.twin or NEVER, lifetime_s)
            if (expires := max(expiry(copy.filled, lifetime_s), self.time)) >= twin_expires:
                del self._ahead[page]
            elif expires <= self.time + WINDOW_S:
                chances.append(-expm1(-rates.get(page, 0) * (twin_expires - expires)))
        return min(sum(chances) + 2 * sqrt(sum(p * (1 - p) for p in chances)), len(chances))

    def follow(self, record: Warm) -> None:
        """Pass the views of a record, and the warmer's hits among them, in order of time."""
        end = self.time = record.time.timestamp()
        self.watched_from = min(self.watched_from, end - TICK_S)
        for page in record.new:
            self.copies.setdefault(page, Copy(NEVER))
        requests = [one for page in record.viewed_s_ago for one in self._views(page, record)]
        while self.hits and self.hits[0][0] < end:
            time, page, age_s = self.hits.popleft()
            requests.append((time, page, None, age_s))
        for time, page, status, age_s in sorted(requests, key=itemgetter(0)):
            if status is None:
                self._hit(self._copy(page), time, age_s)
            elif time >= self.purges.emptied_at:
                self._view(page, time, status)
            else:  # the warmer was told of the purge before it heard of this view
                self.effect.unwarmed_renders += status >= STALE

        if record.renders is not None:  # private pages are rendered too, and bypassed ones
            self.status_logged = True
            seen = sum(word not in ("hit", "bypass") for word, _ in record.cache_status.values())
            self.effect.unwarmed_renders += max(record.renders - seen, 0)
        self._learn_from_losses(self.purges.wait(end, self.usual.lifetime.seconds))
        if end - self._swept_at > SWEEP_S:
            self._swept_at = end
            self.copies = {
                page: copy
                for page, copy in self.copies.items()
                if end < copy.latest + sum(self.durations(copy)) + FORGET_S
            }

    def fetched(self, page: str, time: float, seen: Sighting) -> None:
        """The warmer's own request. Its render has been counted in advance."""
        copy, status = self._copy(page), seen.status
        if status != UNKNOWN or seen.declared != (None, None):
            copy.policy = self._policy(seen.declared)
            self._answers[seen.declared] += 1
            self.usual = self._policy(self._answers.most_common(1)[0][0])
        self._hides_stale |= seen.hides_stale
        self._sighted(copy, status)
        if status == HIT:  # what it means depends on views that are not yet known
            self.effect.renders_added -= 1
            self.hits.append((time, page, seen.age_s))
            return
        if seen.age_s is not None and status == STALE:
            copy.filled = copy.earliest = copy.latest = time - seen.age_s
        twin = copy.filled if copy.twin is None else copy.twin
        if status == STALE and copy.twin is None and self.expected(copy, twin, time) != STALE:
            twin = time - self.durations(copy)[0] - 1
        elif status >= EXPIRED:
            twin = twin if self.expected(copy, copy.filled, time) == MISS else NEVER
        self._render(copy, time, UNKNOWN if status == BYPASS else status)
        copy.twin = twin

    def empty(self, time: float) -> None:
        """The cache lost everything at `time`, and so would its twin have."""
        self.purges.start_over(time)
        for copy in self.copies.values():
            if copy.latest < time:
                copy.filled, copy.earliest, copy.twin = NEVER, NEVER, None
            elif copy.filled < time:  # a view that was taken for a hit has filled it
                copy.filled, copy.twin = copy.latest, None
            elif copy.twin is not None and copy.twin < time:
                copy.twin = NEVER
            if copy.earliest < self.purges.sound_at:  # it may have been filled before, after all
                copy.earliest = NEVER

    def _copy(self, page: str) -> Copy:
        if (copy := self.copies.get(page)) is None:
            copy = self.copies[page] = Copy(latest=self.watched_from)
        return copy

    def _sighted(self, copy: Copy, status: CacheStatus) -> None:
        if status >= HIT and copy.filled == NEVER:
            self._first_sightings.append(status)

    def _policy(self, declared: Declared) -> Policy:
        if declared not in self._policies:
            if len(self._policies) >= MOST_POLICIES:
                return self.usual
            lifetime = Duration(declared[0] or self.lifetime_s)
            stale = Duration(declared[1] or self.stale_s)
            self._policies[declared] = Policy(lifetime, stale)
        return self._policies[declared]

    def _views(self, page: str, record: Warm) -> list[_Request]:
        """Views whose own status the log does not give are marked `BYPASS`: they fill nothing."""
        first_ago_s, last_ago_s = record.viewed_s_ago[page]
        first, last = self.time - first_ago_s, self.time - last_ago_s
        times = view_times(first, last, record.view_counts.get(page, 1 + (last > first)))
        if page not in record.cache_status:
            return [(time, page, UNKNOWN, None) for time in times]
        word, ago_s = record.cache_status[page]
        if (status := _STATUSES[word]) == BYPASS:
            return []
        at, copy = self.time - ago_s, self._copy(page)
        if status == HIT and self._hides_stale:
            hidden = self.expected(copy, copy.filled, last) != HIT
            return [(time, page, HIT, None) for time in (times if hidden or copy.twin else [at])]
        views: list[_Request] = [(at, page, status, None)]
        if copy.twin is not None:
            views += [(time, page, BYPASS, None) for time in times if abs(time - at) > 0.1]
        return views

    def _view(self, page: str, time: float, logged: CacheStatus) -> None:
        copy, effect = self._copy(page), self.effect
        expected = HIT if logged == BYPASS else self.expected(copy, copy.filled, time)
        self._sighted(copy, logged)
        if logged == UNKNOWN:
            status, copy.latest = expected, max(copy.latest, time)
            if status != HIT:
                copy.filled = time
        elif logged == BYPASS:
            status = HIT
        elif logged == HIT and self._hides_stale and expected != HIT:
            status = STALE
            self._served(copy, time, stale=True)
            copy.filled = copy.latest = time
        elif (status := logged) == HIT and self._hides_stale:  # so it says nothing of the lifetime
            self._served(copy, time, stale=False)
        elif status == HIT:
            self._hit(copy, time, None)
        else:
            self._render(copy, time, status)
            copy.lost |= status == MISS

        # A surprise, such as an eviction or a crawler's visit, would have met the twin as well.
        if copy.twin is None or (status >= EXPIRED) != (expected >= EXPIRED):
            twin, copy.twin = status, None
        elif (twin := self.expected(copy, copy.twin, time)) != HIT:
            copy.twin = time if status == HIT else None
            self._ahead[page] = copy
        if twin != HIT or status != HIT:
            effect.unwarmed_renders += twin >= STALE
            effect.unwarmed_misses += twin >= EXPIRED
            effect.renders_added += (status >= STALE) - (twin >= STALE)
            effect.misses_spared += (twin >= EXPIRED) - (status >= EXPIRED)

    def _hit(self, copy: Copy, time: float, age_s: float | None) -> None:
        if time < copy.earliest:  # the warmer has renewed it since
            return
        if age_s is not None and abs(time - age_s - copy.filled) > SLACK_S:
            copy.filled = copy.earliest = copy.latest = time - age_s - 0.5
        elif not copy.filled:  # perhaps before the page was public, so its age is unknown
            copy.latest = time
        self._served(copy, time, stale=False)
        self._bound(copy, time - copy.latest if age_s is None else age_s, ended=False)
        if self.expected(copy, copy.filled, time) != HIT:  # filled unseen, at a time unknown
            lifetime_s = self.durations(copy)[0]
            overdue_s = time - expiry(copy.filled, lifetime_s)
            copy.filled = time - lifetime_s + min(max(overdue_s, 1), lifetime_s / 2)
            copy.latest = max(copy.latest, copy.filled)

    def _served(self, copy: Copy, time: float, stale: bool) -> None:
        copy.lost = False
        if losses := self.purges.kept(copy.latest, time):
            self._learn_from_losses(losses)
        if stale:
            overdue_s = time - max(copy.latest, self.watched_from) - self.durations(copy)[0]
            period = (copy.policy or self.usual).stale
            period.growth = LOGGED_STALE_GROWTH if self.status_logged else STALE_GROWTH
            period.observe(max(overdue_s, 2 * SLACK_S), ended=False)

    def _render(self, copy: Copy, time: float, status: CacheStatus) -> None:
        age_s = time - copy.earliest if copy.earliest else inf
        too_early = status == MISS and self.expected(copy, copy.filled, time) != MISS
        copy.filled = max(copy.filled, time)
        if status == STALE:
            self._bound(copy, age_s, ended=True)
            self._served(copy, time, stale=True)
        elif status != UNKNOWN and not too_early:
            self._learn_from_losses([(copy, age_s)])
        copy.latest = copy.filled
        if status != UNKNOWN:
            copy.earliest = copy.filled
        if too_early and not copy.lost:
            copy.lost = True
            if (emptied_at := self.purges.lost(time, (copy, age_s))) is not None:
                self.empty(emptied_at)

    def _learn_from_losses(self, losses: list[tuple[Copy, float]]) -> None:
        """Copies that were gone at these ages, and not by a purge."""
        for copy, age_s in losses:
            if 0 < age_s < inf:
                self._bound(copy, age_s, ended=True)
                if (overdue_s := age_s - self.durations(copy)[0]) > -SLACK_S:
                    (copy.policy or self.usual).stale.observe(max(overdue_s, 0), ended=True)

    def _bound(self, copy: Copy, age_s: float, ended: bool) -> None:
        """At this age the copy was fresh, or was so no longer. The newer of two bounds holds."""
        if not 0 < age_s < self.time - SLACK_S:  # it is unknown
            return
        (copy.policy or self.usual).lifetime.observe(age_s, ended)
        if ended:
            copy.most_s = min(copy.most_s, age_s)
            copy.least_s = copy.least_s if copy.least_s <= age_s + SLACK_S else 0
        else:
            copy.least_s = max(copy.least_s, age_s)
            copy.most_s = copy.most_s if copy.most_s >= age_s - SLACK_S else inf

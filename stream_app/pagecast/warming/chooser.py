"""Which listed page to fetch next. The warmer and the backtest both ask this, with their clocks."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import exp, inf, log
from operator import attrgetter

from pagecast.records import Warm
from pagecast.records.warm import HORIZON_S, WarmPage

LEAST_CHANCE = 0.005  # a page that is less likely to be viewed soon is never fetched
FIRST_CREDIT = 10.0
SAVED_SHARE = 0.015  # of about a day's earnings, for each e-fold drop in the chance that is asked
EARNINGS_FADE_S = 86_400
_probability = attrgetter("probability")


@dataclass
class Chooser:
    """Each view earns `budget` requests. The less credit is left, the likelier a page must be.

    So requests are saved while nothing is promising, and spent when something is.
    """

    ttl_s: float
    budget: float
    credit: float = FIRST_CREDIT
    earned: float = 0
    time: float = -inf  # of the latest record: what visitors did since then is not known yet
    candidates: list[WarmPage] = field(default_factory=list)  # likeliest first
    expires: dict[str, float] = field(default_factory=dict)  # as of `time`
    fetches: deque[tuple[float, str]] = field(default_factory=deque)  # ours, since `time`
    barred: dict[str, float] = field(default_factory=dict)  # until when a page is not chosen
    swept_at: float = -inf

    def offer(self, record: Warm) -> None:
        """A newer record replaces the candidates of the one before."""
        time = record.time.timestamp()
        self.candidates = sorted(record.pages, key=_probability, reverse=True)
        if record.views is None:  # written by another program: only the rate limits it
            self.credit = inf
        else:
            income = self.budget * record.views
            self.earned = self.earned * exp((self.time - time) / EARNINGS_FADE_S) + income
            self.credit = min(self.credit, -log(LEAST_CHANCE) * self._savings()) + income
        self.time = time

        # A request fills an expired entry, and leaves a live one as it is.
        requests = [
            (time - ago, page) for page, agos in record.viewed_s_ago.items() for ago in agos
        ]
        while self.fetches and self.fetches[0][0] < time:
            requests.append(self.fetches.popleft())
        for at, page in sorted(requests):
            if self.expires.get(page, 0) <= at:
                self.expires[page] = at + self.ttl_s
        if time - self.swept_at > 600:
            self.expires = {page: at for page, at in self.expires.items() if at > time}
            self.barred = {page: at for page, at in self.barred.items() if at > time}
            self.swept_at = time

    def choose(self, now: float) -> Iterator[str]:
        """Pages that are worth a request now. Each one taken is paid for, and counts as fetched."""
        for page in self.due(now):
            self.credit -= 1
            self.fetches.append((now, page))
            self.barred[page] = now + self.ttl_s
            yield page

    def due(self, now: float) -> Iterator[str]:
        expires, barred, needed = self.expires, self.barred, self._needed()
        for entry in self.candidates:
            page, chance = entry.page, entry.probability
            if chance < needed:
                return
            if barred.get(page, 0) > now or (expired := expires.get(page, 0)) > now:
                continue
            # Records trail the clock, and a visitor may have refilled the page meanwhile.
            unseen_s = max(now - max(expired, self.time), 0)
            if chance * (1 - min(chance, 0.99)) ** (unseen_s / HORIZON_S) >= needed:
                yield page
                needed = self._needed()

    def _needed(self) -> float:
        """The chance of a view at which a page is worth a request."""
        return max(exp(-self.credit / self._savings()), LEAST_CHANCE) if self.credit >= 1 else inf

    def _savings(self) -> float:
        return max(SAVED_SHARE * self.earned, FIRST_CREDIT / -log(LEAST_CHANCE))

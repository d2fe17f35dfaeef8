"""Tell a source that has fallen silent from a drop in a site's traffic."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field

from pagecast.engine.messages import LATEST_S, Counts
from pagecast.engine.time.sources import MAX_SOURCES
from pagecast_models.core.decay import decay
from pagecast_models.core.units import HOUR_S, WINDOW_S
from pagecast_models.stats.outage import OutageDetector

LEVEL_KEPT = float(decay(WINDOW_S, 300))
LEAST_SHARE = 0.2  # of the requests; less is no drop, and may be a fleet that is scaling in
LEAST_FALL = 0.75  # of their share: if the total falls by less, the others have taken over
ESTIMATED_S = HOUR_S  # for so long, a silent source's requests are taken to go on as they were
FORGOTTEN_S = HOUR_S  # after so long, a source whose silence is not even unlikely


@dataclass
class Coverage:
    """A source is silent if its own rate cannot explain that it sent nothing in a minute.

    If the site's total held up all the same, the others have taken over its visitors, as when a
    server is shut down, and it is forgotten. If not, the minute is incomplete.
    """

    sources: dict[str, OutageDetector] = field(default_factory=dict)
    level: float = 0  # requests in a recent complete minute
    estimated: Counts = field(default_factory=Counts)  # by source, until the true counts come

    @property
    def silent(self) -> dict[str, float]:
        """The usual share of each silent source, if together they matter."""
        rates = sum(source.rate for source in self.sources.values())
        shares = {name: one.rate / rates for name, one in self.sources.items() if one.ongoing}
        return shares if sum(shares.values()) >= LEAST_SHARE else {}

    def is_doubtful(self, requests: dict[str, int]) -> bool:
        """Whether a minute with these requests by source may be incomplete, or follow such."""
        for name, source in self.sources.items():
            if source.ongoing if name in requests else source.is_doubtful:
                return True
        return bool(self.estimated)

    def observe(self, start: int, requests: dict[str, int]) -> int:
        """Take a minute's requests by source. Returns an estimate of those that are missing."""
        if not requests:
            return 0  # the whole site is silent, or this is a replay
        for name in requests:
            if name not in self.sources and len(self.sources) < MAX_SOURCES:
                self.sources[name] = OutageDetector()
        any_silent = False
        for name, source in list(self.sources.items()):
            any_silent |= source.observe(start, requests.get(name, 0))
            kept_s = LATEST_S if source.ongoing else FORGOTTEN_S
            if start - (source.silent_since or start) >= kept_s:
                del self.sources[name]
        if self.estimated:
            self.estimated.pop_before(start - LATEST_S)

        total = sum(requests.values())
        missing = (
            {name: self.level * share for name, share in self.silent.items()} if any_silent else {}
        )
        if not missing or total >= self.level - LEAST_FALL * sum(missing.values()):
            self._accept(total, taken_over=missing)
            return 0
        recent = {
            name: {start: round(amount)}
            for name, amount in missing.items()
            if start - (self.sources[name].silent_since or start) < ESTIMATED_S
        }
        self.estimated.add(Counts(recent))
        return sum(amounts[start] for amounts in recent.values())

    def _accept(self, total: int, taken_over: Container[str]) -> None:
        """Learn a complete minute's total, and decay the silent sources' rates as much."""
        self.level += (1 - LEVEL_KEPT) * (total - self.level) if self.level else total
        for name, source in list(self.sources.items()):
            if source.ongoing:
                source.rate *= LEVEL_KEPT
                if name in taken_over or source.rate < 1:
                    del self.sources[name]

    def withdraw(self, source: str, starts: Iterable[int] | None = None) -> Counts:
        """Forget a source's estimates for some minutes, or for all. Returns them, negated."""
        estimates = self.estimated[source]
        wanted = sorted(estimates.keys() & (estimates if starts is None else starts))
        withdrawn = Counts({"requests": {start: -estimates.pop(start) for start in wanted}})
        if not estimates:
            self.estimated.by_name.pop(source, None)
        return withdrawn

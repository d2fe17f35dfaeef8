"""Add up the trackers' tallies, so that the number of trackers leaves no trace."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from pagecast.engine.messages import NEVER, Amendment, Counts, Tally, TickCounts, Windows
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.tally import CacheTally, TickTally


@dataclass
class Merger:
    """One stream's tallies that are waiting for the slowest tracker."""

    through: dict[int, int] = field(default_factory=dict)  # by tracker
    counts: Counts = field(default_factory=Counts)
    windows: list[Windows] = field(default_factory=list)
    ticks: list[TickCounts] = field(default_factory=list)
    announced: list[tuple[float, str]] = field(default_factory=list)
    amendments: list[Amendment] = field(default_factory=list)

    def add(self, tally: Tally, parts: int) -> Tally | None:
        """The sum of all trackers' tallies as far as they all go, if that holds anything new."""
        before, reached = self._reached(parts), self.through.get(tally.part, 0)
        if tally.through > reached:
            self.through[tally.part] = tally.through
            self.counts.add(tally.counts)
            self.windows += [tally.windows] if tally.windows else []
            self.ticks += tally.ticks
            self.announced += tally.announced
        elif tally.through < reached or tally.counts or tally.windows:
            # A repeat. A tally of amendments repeats `through` too, but has no counts or windows.
            return None
        through, pending = self._reached(parts), self.amendments + tally.amendments
        amendments = [one for one in pending if one.due <= through]
        self.amendments = [one for one in pending if one.due > through]
        if through == before and not amendments:
            return None

        end = through // WINDOW_S * WINDOW_S
        windows = [part for one in self.windows if (part := one.between(-NEVER, end))]
        self.windows = [part for one in self.windows if (part := one.between(end, NEVER))]
        ticks, self.ticks = _due(self.ticks, through)
        announced = sorted(entry for entry in self.announced if entry[0] < through)
        self.announced = [entry for entry in self.announced if entry[0] >= through]
        return replace(
            tally,
            part=0,
            through=through,
            counts=self.counts.pop_before(end),
            windows=Windows.merge(windows),
            ticks=[_merge_ticks(same) for same in ticks],
            announced=announced,
            amendments=sorted(amendments, key=lambda one: one.due),
        )

    def _reached(self, parts: int) -> int:
        return min(self.through.get(part, 0) for part in range(parts))


def _due(items: list[TickCounts], end: int) -> tuple[list[list[TickCounts]], list[TickCounts]]:
    """The items that start before `end`, grouped by start and in order; and the others."""
    groups = defaultdict(list)
    for item in items:
        if item.start < end:
            groups[item.start].append(item)
    return [groups[start] for start in sorted(groups)], [i for i in items if i.start >= end]


def _merge_ticks(ticks: list[TickCounts]) -> TickCounts:
    if len(ticks) == 1:
        return ticks[0]
    tally = TickTally.concat([tick.tally for tick in ticks]).summed()
    logged = [tick.cache for tick in ticks if tick.cache is not None]
    return TickCounts(ticks[0].start, tally, CacheTally.concat(logged).summed() if logged else None)

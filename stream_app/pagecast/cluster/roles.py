"""How the three stages are wired to topics."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import cycle
from typing import Any, NamedTuple

from pagecast.engine.stages.stage import FORECAST, ROUTE, TRACK, Stage
from pagecast.settings.cluster import ClusterSettings
from pagecast.state.reshard import forecaster_of


@dataclass(frozen=True)
class Role:
    """Task N of a stage reads partition N of its topic."""

    stage: Stage[Any]
    group: str
    reads: str
    writes: str
    # Pairs each output with the task that gets it. None: the outputs are records, for users.
    address: Callable[[list[Any]], Iterable[tuple[int, Any]]] | None

    def task(self, number: int) -> str:
        return f"{self.stage.name}:{number}"

    def tasks(self, count: int) -> list[str]:
        return [self.task(number) for number in range(count)]


class Roles(NamedTuple):
    route: Role
    track: Role
    forecast: Role

    @classmethod
    def of(cls, settings: ClusterSettings, trackers: int, forecasters: int) -> "Roles":
        def in_turn(batches: list[Any]) -> Iterable[tuple[int, Any]]:
            return zip(cycle(range(trackers)), batches)

        def by_site(tallies: list[Any]) -> Iterable[tuple[int, Any]]:
            return ((forecaster_of(tally.stream.site, forecasters), tally) for tally in tallies)

        name, batches, tallies = settings.name, settings.batches_topic, settings.tallies_topic
        return cls(
            Role(ROUTE, name, settings.events_topic, batches, in_turn),
            Role(TRACK, f"{name}.track", batches, tallies, by_site),
            Role(FORECAST, f"{name}.forecast", tallies, settings.forecasts_topic, None),
        )

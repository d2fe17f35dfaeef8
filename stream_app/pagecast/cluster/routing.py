"""The `route` agent on Kafka: raw records in, heartbeats, and dead letters."""

import time

from faust import StreamT

from pagecast.cluster.reader import Batching, Fetched
from pagecast.cluster.roles import Role
from pagecast.cluster.stage import StageService
from pagecast.cluster.task import Link, Progress, Task
from pagecast.cluster.watch import Probe, Watch
from pagecast.cluster.writer import Post
from pagecast.engine.messages import Arrival
from pagecast.events import Batch, Lines
from pagecast.ingest.records import read_records

LONGEST_DEAD_LETTER = 256 * 1024  # bytes


class Route(StageService):
    batching = Batching(
        records=100_000,
        linger_s=0.2,
        cure="Their events are missing from the forecasts; to go on without them, "
        "run `pagecast state skip-lost`",
    )

    def __init__(self, link: Link, watch: Watch, role: Role) -> None:
        super().__init__(link, watch, role)
        self._goals: dict[int, Probe] = {}  # what each router must reach for its next heartbeat

    @property
    def size(self) -> int:
        return self.watch.layout.sources

    @property
    def lag(self) -> int:
        ends = self.watch.ends
        return sum(max(ends.get(n, 0) - task.position, 0) for n, task in self.tasks.items())

    @property
    def caught_up(self) -> bool:
        beats = (task.progress.heartbeat_at or 0 for task in self.tasks.values())
        return all(at > time.time() - 5 for at in beats)

    def lines(self) -> Lines:
        """Call it on the engine's thread."""
        lines = Lines()
        for task in list(self.tasks.values()):
            lines.add(task.state.operator.lines)
        return lines

    async def agent(self, batches: StreamT[Fetched]) -> None:
        async for batch in batches:
            with self.holding(batch) as task:
                arrivals = [await self._arrival(batch)] if batch.values else []
                task.position = max(task.position, batch.end)
                if (at := self._reached(task)) is not None:
                    task.progress.heartbeat_at = at
                    arrivals.append(Arrival(Batch.of(), at, caught_up=True))
                if arrivals:
                    await task.step(arrivals)

    async def held_back(self) -> set[int]:
        heads = await self.link.store.heads(
            self.watch.roles.track.tasks(self.watch.layout.trackers)
        )
        if self.swamped(heads):
            return set(self.tasks)
        # Heed one tracker only: two might each hold back the source that the other waits for.
        return set(max(map(Progress.of, heads), key=lambda progress: progress.waiting).ahead)

    def _reached(self, task: Task) -> float | None:
        """The time of a new probe of the partition whose end offset has been reached, if any."""
        latest, number = self.watch.probe, task.number
        if latest is None or number not in latest.ends:
            return None
        for probe in latest, self._goals.setdefault(number, latest):
            if task.position >= probe.ends[number]:
                self._goals.pop(number)
                return probe.at if probe.at != task.progress.heartbeat_at else None
        return None

    async def _arrival(self, fetched: Fetched) -> Arrival:
        read_at, settings, values = time.time(), self.link.settings, fetched.values
        batch, rejected = await self.link.engine.call(read_records, values, settings)
        # These hold raw visitors, so they stay out of the outbox and are sent before the commit.
        place = f"{self.role.reads}:{fetched.partition}"
        posts = [
            _dead_letter(values[at], f"{place}:{fetched.offsets[at]}", reason)
            for at, reason in rejected
        ]
        await self.link.writer.send(settings.cluster.dead_topic, posts)
        return Arrival(batch, read_at)


def _dead_letter(value: bytes, place: str, reason: str) -> Post:
    return Post(value[:LONGEST_DEAD_LETTER], place.encode(), headers={"reason": reason})

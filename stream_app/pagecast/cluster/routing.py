"""The routers' loop: raw records in, heartbeats, and dead letters."""

import time

from pagecast.cluster.loop import StageLoop
from pagecast.cluster.reader import Fetched
from pagecast.cluster.roles import Role
from pagecast.cluster.shard import Link, Progress, Shard
from pagecast.cluster.watch import Probe, Watch
from pagecast.cluster.writer import Post
from pagecast.engine.messages import Arrival
from pagecast.events import Batch, Lines
from pagecast.ingest.records import read_records

LONGEST_DEAD_LETTER = 256 * 1024  # bytes


class RouteLoop(StageLoop):
    batch_records = 100_000
    linger_s = 0.2
    cure = (
        "Their events are missing from the forecasts; to go on without them, "
        "run `pagecast state skip-lost`"
    )

    def __init__(self, link: Link, watch: Watch, role: Role) -> None:
        super().__init__(link, watch, role)
        self._goals: dict[int, Probe] = {}  # what each router must reach for its next heartbeat

    @property
    def units(self) -> int:
        return self.watch.layout.sources

    @property
    def lag(self) -> int:
        ends = self.watch.ends
        return sum(max(ends.get(n, 0) - shard.position, 0) for n, shard in self.shards.items())

    @property
    def caught_up(self) -> bool:
        beats = (shard.progress.heartbeat_at or 0 for shard in self.shards.values())
        return all(at > time.time() - 5 for at in beats)

    def lines(self) -> Lines:
        """Call it between the agents' jobs."""
        lines = Lines()
        for shard in list(self.shards.values()):
            lines.add(shard.state.unit.lines)
        return lines

    async def feed(self, shard: Shard, fetched: Fetched | None) -> None:
        arrivals = []
        if fetched is not None:
            if fetched.values:
                arrivals.append(await self._arrival(shard.number, fetched))
            shard.position = fetched.end
        if (at := self._reached(shard)) is not None:
            shard.progress.heartbeat_at = at
            arrivals.append(Arrival(Batch.of(), at, caught_up=True))
        if arrivals:
            await shard.step(arrivals)

    async def held_back(self) -> set[int]:
        heads = await self.link.store.heads(
            self.watch.roles.track.units(self.watch.layout.trackers)
        )
        if self._swamped(heads):
            return set(self.shards)
        # Heed one tracker only: two might each hold back the source that the other waits for.
        return set(max(map(Progress.of, heads), key=lambda progress: progress.waiting).ahead)

    def _reached(self, shard: Shard) -> float | None:
        """A moment, later than the last, at which the partition held only what is now read."""
        latest, number = self.watch.probe, shard.number
        if latest is None or number not in latest.ends:
            return None
        for probe in latest, self._goals.setdefault(number, latest):
            if shard.position >= probe.ends[number]:
                self._goals.pop(number)
                return probe.at if probe.at != shard.progress.heartbeat_at else None
        return None

    async def _arrival(self, partition: int, fetched: Fetched) -> Arrival:
        read_at, settings, values = time.time(), self.link.settings, fetched.values
        batch, rejected = await self.link.agents.between_jobs(read_records, values, settings)
        # These hold raw visitors, so they stay out of the outbox and are sent before the commit.
        posts = [
            _dead_letter(values[at], f"{self.role.reads}:{partition}:{fetched.offsets[at]}", reason)
            for at, reason in rejected
        ]
        await self.link.writer.send(settings.cluster.dead_topic, posts)
        return Arrival(batch, read_at)


def _dead_letter(value: bytes, place: str, reason: str) -> Post:
    return Post(value[:LONGEST_DEAD_LETTER], place.encode(), headers={"reason": reason})

"""The loops of the stages that read letters: trackers and forecasters."""

import time
from collections.abc import Callable
from math import inf
from typing import Any

from pagecast.agents.publish import Copier, encoded
from pagecast.cluster.letters import Chunk
from pagecast.cluster.loop import StageLoop
from pagecast.cluster.reader import Fetched
from pagecast.cluster.roles import Role
from pagecast.cluster.shard import Link, Shard
from pagecast.cluster.watch import Watch
from pagecast.engine.stages.tracker import Tracker
from pagecast.state.journal import Durable
from pagecast.state.shared import Shared
from pagecast.support import codec
from pagecast_models.core.units import WINDOW_S

PUBLISHED_BYTES_PER_S = 4e6
BACKLOG_PUBLISH_S = 10
BACKLOG_ENDS_S = 2  # after the last tally of one


class LetterLoop(StageLoop):
    cure = (
        "Keep what is left with `pagecast state export FILE`, "
        "then `pagecast state import FILE --replace`"
    )

    async def deliver(
        self,
        shard: Shard,
        fetched: Fetched,
        senders: Role,
        before_commit: Callable[[Shard], None] = lambda shard: None,
    ) -> list[Any]:
        """Returns the messages that were new."""
        chunks = list(map(Chunk.of, fetched.values))
        numbers = list({chunk.stamp.sender for chunk in chunks})
        heads = await self.link.store.heads(map(senders.unit, numbers)) if chunks else []
        head_of, packed = dict(zip(numbers, heads, strict=True)), []
        for chunk, offset in zip(chunks, fetched.offsets, strict=True):
            sender, epoch, commit = chunk.stamp
            if head_of[sender].vouches_for(epoch, commit):
                packed += shard.inbox.take(chunk, offset)
        shard.position = fetched.end
        kind = self.role.stage.message
        assert kind is not None
        messages: list[Any] = [codec.unpack(one, kind) for one in packed]
        if chunks:
            await shard.step(messages, packed, before_commit)
        return messages


class TrackLoop(LetterLoop):
    batch_records = 200
    linger_s = 0.05

    @property
    def units(self) -> int:
        return self.watch.layout.trackers

    async def feed(self, shard: Shard, fetched: Fetched | None) -> None:
        tracker = shard.state.unit
        if tracker.sources < self.watch.layout.sources:
            tracker.sources = self.watch.layout.sources
            shard.state = Durable(self.role.stage, tracker, self.link.settings)  # a new snapshot
        if fetched is not None:
            await self.deliver(shard, fetched, self.watch.roles.route, self._advise)

    async def held_back(self) -> set[int]:
        forecasters = self.watch.roles.forecast.units(self.watch.layout.forecasters)
        swamped = self._swamped(await self.link.store.heads(forecasters))
        return set(self.shards) if swamped else set()

    def _advise(self, shard: Shard) -> None:
        settings, progress = self.link.settings, shard.progress
        progress.waiting, ahead = waiting_views(shard.state.unit, settings.forecast.idle_s)
        progress.ahead = ahead if progress.waiting > settings.cluster.max_waiting_views else []


class ForecastLoop(LetterLoop):
    batch_records = 8  # a letter can stand for hours of history
    linger_s = 0

    def __init__(self, link: Link, watch: Watch, role: Role, shared: Shared) -> None:
        super().__init__(link, watch, role)
        self._shared = shared
        self._copiers: dict[int, tuple[int, Copier[bytes]]] = {}  # with the shard's epoch
        self._published_at: dict[int, float] = {}
        self._backlog_at: dict[int, float] = {}

    @property
    def units(self) -> int:
        return self.watch.layout.forecasters

    async def feed(self, shard: Shard, fetched: Fetched | None) -> None:
        if fetched is not None:
            tallies = await self.deliver(shard, fetched, self.watch.roles.track)
            if not fetched.at_end or (tallies and not any(tally.live for tally in tallies)):
                self._backlog_at[shard.number] = time.monotonic()
        backlog = time.monotonic() - self._backlog_at.get(shard.number, -inf) < BACKLOG_ENDS_S
        waited_s = time.monotonic() - self._published_at.get(shard.number, -inf)
        if not backlog or waited_s >= BACKLOG_PUBLISH_S:
            await self._publish(shard)

    async def held_back(self) -> set[int]:
        return set()

    async def _publish(self, shard: Shard) -> None:
        epoch, copier = self._copiers.get(shard.number, (0, None))
        if copier is None or epoch != shard.head.epoch:
            copier = Copier(encoded, PUBLISHED_BYTES_PER_S)
            self._copiers[shard.number] = shard.head.epoch, copier
        copies = await self.link.agents.between_jobs(copier.copies, shard.state.unit)
        for stream, model in copies.items():
            await self._shared.publish(stream, model)
        self._published_at[shard.number] = time.monotonic()


def waiting_views(tracker: Tracker, idle_s: float) -> tuple[int, list[int]]:
    """In the stream that has most: the views that wait for a slow source, and the fast sources."""
    worst: tuple[int, list[int]] = 0, []
    for stream, watermark in tracker.frontiers.items():
        marks = watermark.of_partitions(tracker.all_caught_up_at, idle_s)
        limit = min(marks) + WINDOW_S
        if ahead := [source for source, mark in enumerate(marks) if mark > limit]:
            views = sum(int((rows.time > limit).sum()) for rows in tracker.streams[stream].waiting)
            worst = max(worst, (views, ahead))
    return worst

"""The `track` and `forecast` agents on Kafka. Both read envelopes."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from faust import StreamT

from pagecast.cluster.envelopes import Chunk
from pagecast.cluster.installation import Installation
from pagecast.cluster.publisher import Publisher
from pagecast.cluster.reader import Batching, Fetched
from pagecast.cluster.roles import Role
from pagecast.cluster.stage import StageService
from pagecast.cluster.task import Link, Task
from pagecast.cluster.watch import Watch
from pagecast.engine.stages.tracker import Tracker
from pagecast.state.journal import Durable
from pagecast.state.version import unseal
from pagecast_models.core.units import WINDOW_S

# An envelope may hold hours of history for each of many sites, whose records are all in memory
# until they are committed.
MESSAGES_A_COMMIT = 32
CURE = (
    "Keep what is left with `pagecast state export FILE`, "
    "then `pagecast state import FILE --replace`"
)


class InnerStage(StageService):
    async def deliver(
        self,
        task: Task,
        fetched: Fetched,
        senders: Role,
        before_commit: Callable[[Task], None] = lambda task: None,
    ) -> list[Any]:
        """Returns the messages that were new."""
        chunks = list(map(Chunk.of, fetched.values))
        numbers = list({chunk.stamp.sender for chunk in chunks})
        heads = await self.link.store.heads(map(senders.task, numbers)) if chunks else []
        head_of, kind = dict(zip(numbers, heads, strict=True)), self.role.stage.message
        assert kind is not None
        messages: list[Any] = []
        packed: list[bytes] = []  # the last of them, which are not committed yet

        async def commit(position: int) -> None:
            task.position = max(task.position, position)
            if chunks:
                await task.step(messages[len(messages) - len(packed) :], packed, before_commit)
            packed.clear()

        for chunk, offset in zip(chunks, fetched.offsets, strict=True):
            sender, epoch, number = chunk.stamp
            if head_of[sender].vouches_for(epoch, number):
                for message in task.inbox.take(chunk, offset):
                    packed.append(message)
                    messages.append(unseal(message, kind))
                    if len(packed) == MESSAGES_A_COMMIT:
                        await commit(offset)
        await commit(fetched.end)
        return messages


class Track(InnerStage):
    batching = Batching(records=200, linger_s=0.05, cure=CURE)

    @property
    def size(self) -> int:
        return self.watch.layout.trackers

    async def agent(self, batches: StreamT[Fetched]) -> None:
        async for batch in batches:
            with self.holding(batch) as task:
                tracker = task.state.operator
                if tracker.sources < self.watch.layout.sources:  # this needs a new snapshot
                    tracker.sources = self.watch.layout.sources
                    task.state = Durable(self.role.stage, tracker, self.link.settings)
                await self.deliver(task, batch, self.watch.roles.route, self._advise)

    async def held_back(self) -> set[int]:
        forecasters = self.watch.roles.forecast.tasks(self.watch.layout.forecasters)
        swamped = self.swamped(await self.link.store.heads(forecasters))
        return set(self.tasks) if swamped else set()

    def _advise(self, task: Task) -> None:
        settings, progress = self.link.settings, task.progress
        progress.waiting, ahead = waiting_views(task.state.operator, settings.forecast.idle_s)
        progress.ahead = ahead if progress.waiting > settings.cluster.max_waiting_views else []


class Forecast(InnerStage):
    # One envelope can stand for hours of history.
    batching = Batching(records=8, linger_s=0, cure=CURE)

    def __init__(self, link: Link, watch: Watch, role: Role, installation: Installation) -> None:
        super().__init__(link, watch, role)
        self._installation = installation
        self._publishers: WeakKeyDictionary[Task, Publisher] = WeakKeyDictionary()

    @property
    def size(self) -> int:
        return self.watch.layout.forecasters

    async def agent(self, batches: StreamT[Fetched]) -> None:
        async for batch in batches:
            with self.holding(batch) as task:
                tallies = await self.deliver(task, batch, self.watch.roles.track)
                if task not in self._publishers:
                    name = self.role.task(task.number)
                    self._publishers[task] = Publisher(self.link, self._installation, name)
                is_live = batch.at_end and any(tally.live for tally in tallies)
                await self._publishers[task].publish(task, bool(tallies) and not is_live)


def waiting_views(tracker: Tracker, idle_s: float) -> tuple[int, list[int]]:
    """In the stream that has most: the views that wait for a slow source, and the fast sources."""
    worst: tuple[int, list[int]] = 0, []
    for stream, watermark in tracker.watermarks.items():
        marks = watermark.of_partitions(tracker.all_caught_up_at, idle_s)
        limit = min(marks) + WINDOW_S
        if ahead := [source for source, mark in enumerate(marks) if mark > limit]:
            views = sum(int((rows.time > limit).sum()) for rows in tracker.streams[stream].waiting)
            worst = max(worst, (views, ahead))
    return worst

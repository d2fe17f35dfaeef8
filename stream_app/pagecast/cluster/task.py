"""The commit protocol, the same for all three stages.

1. Claim: raise the task's epoch in Redis, load it, and send its outbox again.
2. Read a batch from the stored offset and hand it to the stage's agent.
3. Commit, in one script: what changed, the next offset, and the outputs as the new outbox.
   Redis refuses unless the epoch and the number of commits are the ones we know.
4. Send the outbox and wait until Kafka has it. Only then go on to step 2.

After any error the task is thrown away and claimed again. Nothing leaves before it is committed,
so a worker that has lost its task can only repeat what the successor sends too, and receivers
drop repeats.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import msgspec

from pagecast.agents.app import EngineThread
from pagecast.alerts.destinations import destinations
from pagecast.cluster.envelopes import Begun, Inbox, Stamp, chunks
from pagecast.cluster.roles import Role
from pagecast.cluster.writer import Post, Writer
from pagecast.engine.stages.forecaster import Forecaster
from pagecast.engine.stages.router import Router
from pagecast.engine.stages.tracker import Tracker
from pagecast.errors import PagecastError
from pagecast.host import Host
from pagecast.settings import Settings
from pagecast.state.journal import Change, Durable
from pagecast.state.redis import Head, RedisStore, Saved
from pagecast.state.regroup import regroup_pages, renamed_sites
from pagecast.state.version import is_format_1, seal
from pagecast.support import codec


@dataclass
class Progress:
    """Stored with each commit, beside the offset."""

    sent: dict[int, int] = field(default_factory=dict)  # the last commit to write to a receiver
    seen: dict[int, Stamp] = field(default_factory=dict)
    begun: dict[int, Begun] = field(default_factory=dict)
    heartbeat_at: float | None = None  # a router's last
    waiting: int = 0  # views that a tracker holds for slow sources
    ahead: list[int] = field(default_factory=list)  # sources that should wait for those

    @staticmethod
    def of(head: Head) -> "Progress":
        return msgspec.json.decode(head.progress, type=Progress)


@dataclass
class Link:
    """What a task needs of its worker."""

    host: Host
    store: RedisStore
    writer: Writer
    engine: EngineThread

    @property
    def settings(self) -> Settings:
        return self.host.settings


class Task:
    """One stage's work on one partition, while this worker holds it."""

    def __init__(self, link: Link, role: Role, number: int, head: Head, state: Durable[Any]):
        self._link, self._role = link, role
        self.number, self.head, self.state = number, head, state
        self.progress = Progress.of(head)
        self.inbox = Inbox(self.progress.seen, self.progress.begun)
        self.position = head.offset  # the next offset to read
        self.paused = False

    @classmethod
    async def claim(cls, link: Link, role: Role, number: int, generation: str) -> Self:
        saved = await link.store.claim(role.task(number), generation)
        notes = await _outboxes(link.host) if is_format_1(saved.state.snapshot or b"") else {}
        state = await asyncio.to_thread(Durable.load, role.stage, saved.state, link.settings, notes)
        await asyncio.to_thread(_follow_names, state.operator, link.settings)
        task = cls(link, role, number, saved.head, state)
        await task._send(outbox_of(saved))
        return task

    async def step(
        self,
        messages: Sequence[Any],
        packed: Sequence[bytes] = (),
        before_commit: Callable[[Self], None] = lambda task: None,
    ) -> None:
        """Handle the messages that were read up to `position`."""

        def prepare(outputs: list[Any]) -> tuple[Change, list[Post]]:
            before_commit(self)
            return self.state.change(), self._posts(outputs)

        self.state.settings = self._link.settings
        outputs = await self._link.engine.apply(self.state, messages, packed)
        change, posts = await self._link.engine.call(prepare, outputs)
        await self._commit(change, posts)
        await self._send(posts)

    async def _commit(self, change: Change, posts: list[Post]) -> None:
        self.head.offset = self.inbox.resume_at(self.position)
        self.head.progress = msgspec.json.encode(self.progress)
        name = self._role.task(self.number)
        await self._link.store.commit(name, self.head, change, codec.encode(posts))

    async def _send(self, posts: list[Post]) -> None:
        await self._link.writer.send(self._role.writes, posts)
        if posts and self._role.address is None:
            await self._commit(Change(), [])  # users' consumers see repeats, so keep them rare

    def _posts(self, outputs: list[Any]) -> list[Post]:
        if self._role.address is None:
            return record_posts(outputs)
        envelopes = defaultdict(list)
        for receiver, output in self._role.address(outputs):
            envelopes[receiver].append(seal(output))
        stamp, sent = Stamp(self.number, self.head.epoch, self.head.commits + 1), self.progress.sent
        posts = []
        for receiver, messages in envelopes.items():
            values = chunks(stamp, sent.get(receiver, 0), messages)
            posts += [Post(value, partition=receiver) for value in values]
            sent[receiver] = stamp.commit
        return posts


def _follow_names(state: object, settings: Settings) -> None:
    """Pages are regrouped in place. Sites may lie with different tasks, so that needs an import."""
    if isinstance(state, Tracker | Forecaster):
        regroup_pages(state, settings)
    elif isinstance(state, Router) and (renamed := renamed_sites([state], settings)):
        old, new = next(iter(renamed.items()))
        raise PagecastError(
            f"input.sites now counts {old} as {new}. To carry its counts over, stop the workers "
            "and run `pagecast state export FILE`, then `pagecast state import FILE --replace`"
        )


async def _outboxes(host: Host) -> dict[str, bytes]:
    names = [f"alerts/{to.name}" for to in destinations(host.settings.alerts)]
    return {name: await host.recall(name) or b"" for name in names}


def record_posts(records: Iterable[Any]) -> list[Post]:
    return [Post(msgspec.json.encode(record), record.site.encode()) for record in records]


def outbox_of(saved: Saved) -> list[Post]:
    return codec.decode(saved.outbox, list[Post]) if saved.outbox else []

"""The tasks of a cluster in Redis. Each has one writer at a time, known by its epoch.

Values are compressed, as journal entries already are: that costs a worker less than it saves Redis.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import msgspec
from lz4.block import compress, decompress

from pagecast.errors import PagecastError, Unavailable
from pagecast.state.connection import Connection
from pagecast.state.journal import Change

STAGED_S = 600
REPLACED = "the state was replaced; start this worker again"


class Refused(Unavailable):
    """The task is not as this writer left it."""


class Lost(PagecastError):
    """Something that was stored or sent is gone, so going on would miscount."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what}. Restore the state with `pagecast state import FILE --replace`, "
            "or learn again from the topic with `pagecast state reset`"
        )


@dataclass
class Head:
    """A task's bookkeeping."""

    epoch: int = 0
    commits: int = 0
    offset: int = 0  # where reading resumes
    progress: bytes = b"{}"  # the writer's own notes, as JSON
    claims: bytes = b"[]"  # the latest epochs, each with the commits that it found
    entries: int = 0  # in the journal
    owner: bytes = b""

    @classmethod
    def of(cls, task: str, fields: dict[bytes, bytes]) -> "Head":
        if not fields:
            raise Lost(f"Redis has lost the state of {task}")
        named = {name.decode(): value for name, value in fields.items()}
        numbers = {name: int(named[name]) for name in ("epoch", "commits", "offset", "entries")}
        texts = {name: named[name] for name in ("progress", "claims", "owner")}
        return msgspec.convert(numbers | texts, cls)

    def vouches_for(self, epoch: int, commit: int) -> bool:
        """False for a commit that Redis once confirmed and then forgot, as in a failover."""
        claims = msgspec.json.decode(self.claims)
        return commit <= min([self.commits, *(found for later, found in claims if later > epoch)])


@dataclass
class Saved:
    head: Head
    state: Change
    outbox: bytes


class RedisStore:
    """Methods raise `Unavailable` for what may pass, and `PagecastError` for what will not."""

    def __init__(self, redis: Connection, owner: str) -> None:
        self._redis = redis
        self._client, self._prefix, self._owner = redis.client, redis.prefix, owner
        self._claim, self._commit = redis.script("claim"), redis.script("commit")

    async def create(self, task: str, generation: str, offset: int) -> Head:
        """Claim a task afresh, whatever it held. Its first commit must bring a snapshot."""
        fields = vars(Head(offset=offset)) | {"generation": generation}
        async with self._redis.errors():
            await self._client.hset(self._key(task, "head"), mapping=fields)
        return (await self.claim(task, generation)).head

    async def claim(self, task: str, generation: str) -> Saved:
        async with self._redis.errors():
            epoch = await self._claim([self._key(task, "head")], [generation, self._owner])
        saved = await self.load(task)
        if not epoch:
            raise PagecastError(REPLACED)
        if saved.head.epoch != epoch:
            raise Refused(f"another worker has claimed {task}")
        return saved

    async def commit(self, task: str, head: Head, change: Change, outbox: bytes) -> None:
        """Write, if the stored epoch and commits are `head`'s. Counts the commit in `head`."""
        keys = [self._key(task, part) for part in ("head", "snapshot", "journal", "outbox")]
        staged = self._key(task, f"staged:{head.epoch}")
        *pieces, last = list(map(compress, change.pieces())) or [b""]
        async with self._redis.errors():
            for piece in pieces:
                pipeline = self._client.pipeline(transaction=True)
                await pipeline.rpush(staged, piece).expire(staged, STAGED_S).execute()
            arguments = [head.epoch, head.commits, head.offset, head.progress, compress(outbox)]
            written = await self._commit(
                [*keys, staged], [*arguments, len(pieces), last, *change.entries]
            )
        if not written:
            raise Refused(f"the commit of {task} was refused")
        head.commits += 1

    async def load(self, task: str) -> Saved:
        """A task as of one moment. Its writer is not disturbed."""
        async with self._redis.errors():
            pipeline = self._client.pipeline(transaction=True)
            pipeline.hgetall(self._key(task, "head")).get(self._key(task, "outbox"))
            for part in "snapshot", "journal":
                pipeline.lrange(self._key(task, part), 0, -1)
            fields, outbox, pieces, entries = await pipeline.execute()
        head = Head.of(task, fields)
        if head.commits and (not pieces or outbox is None or len(entries) != head.entries):
            raise Lost(f"Redis has lost part of {task}; its maxmemory-policy must be noeviction")
        state = Change(b"".join(map(decompress, pieces)), entries)
        return Saved(head, state, decompress(outbox) if outbox else b"")

    async def heads(self, tasks: Iterable[str]) -> list[Head]:
        """From the primary: a replica's may be behind, and would disown good envelopes."""
        tasks = list(tasks)
        async with self._redis.errors():
            pipeline = self._client.pipeline(transaction=False)
            for task in tasks:
                # Deleting no field changes nothing, but only a primary accepts it.
                pipeline.hdel(key := self._key(task, "head"), "").hgetall(key)
            return list(map(Head.of, tasks, (await pipeline.execute())[1::2]))

    async def confirm(self, task: str, head: Head) -> None:
        """Raise unless a commit after `head` would be taken."""
        (stored,) = await self.heads([task])
        if (stored.epoch, stored.commits) != (head.epoch, head.commits):
            raise Refused(f"another worker has claimed {task}")

    def _key(self, task: str, part: str) -> str:
        """The braces keep a task's keys on one node of a Redis Cluster."""
        return f"{self._prefix}{{{task}}}:{part}"

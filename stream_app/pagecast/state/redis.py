"""The units of a cluster in Redis. Each has one writer at a time, known by its epoch.

Values are compressed, as journal entries already are: that costs a worker less than it saves Redis.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import msgspec
from lz4.block import compress, decompress

from pagecast.errors import PagecastError, Unavailable
from pagecast.state.connection import Connection, redis_errors
from pagecast.state.journal import Change

STAGED_S = 600
REPLACED = "the state was replaced; start this worker again"


class Refused(Unavailable):
    """The unit is not as this writer left it."""


class Lost(PagecastError):
    """Something that was stored or sent is gone, so going on would miscount."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what}. Restore the state with `pagecast state import FILE --replace`, "
            "or learn again from the topic with `pagecast state reset`"
        )


@dataclass
class Head:
    """A unit's bookkeeping."""

    epoch: int = 0
    commits: int = 0
    offset: int = 0  # where reading resumes
    progress: bytes = b"{}"  # the writer's own notes, as JSON
    claims: bytes = b"[]"  # the latest epochs, each with the commits that it found
    entries: int = 0  # in the journal
    owner: bytes = b""

    @classmethod
    def of(cls, unit: str, fields: dict[bytes, bytes]) -> "Head":
        if not fields:
            raise Lost(f"Redis has lost the state of {unit}")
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
        self._client, self._prefix, self._owner = redis.client, redis.prefix, owner
        self._claim, self._commit = redis.script("claim"), redis.script("commit")

    async def create(self, unit: str, generation: str, offset: int) -> Head:
        """Claim a unit afresh, whatever it held. Its first commit must bring a snapshot."""
        fields = vars(Head(offset=offset)) | {"generation": generation}
        with redis_errors():
            await self._client.hset(self._key(unit, "head"), mapping=fields)
        return (await self.claim(unit, generation)).head

    async def claim(self, unit: str, generation: str) -> Saved:
        with redis_errors():
            epoch = await self._claim([self._key(unit, "head")], [generation, self._owner])
        saved = await self.load(unit)
        if not epoch:
            raise PagecastError(REPLACED)
        if saved.head.epoch != epoch:
            raise Refused(f"another worker has claimed {unit}")
        return saved

    async def commit(self, unit: str, head: Head, change: Change, outbox: bytes) -> None:
        """Write, if the stored epoch and commits are `head`'s. Counts the commit in `head`."""
        keys = [self._key(unit, part) for part in ("head", "snapshot", "journal", "outbox")]
        staged = self._key(unit, f"staged:{head.epoch}")
        *pieces, last = list(map(compress, change.pieces())) or [b""]
        with redis_errors():
            for piece in pieces:
                pipeline = self._client.pipeline(transaction=True)
                await pipeline.rpush(staged, piece).expire(staged, STAGED_S).execute()
            arguments = [head.epoch, head.commits, head.offset, head.progress, compress(outbox)]
            written = await self._commit(
                [*keys, staged], [*arguments, len(pieces), last, *change.entries]
            )
        if not written:
            raise Refused(f"the commit of {unit} was refused")
        head.commits += 1

    async def load(self, unit: str) -> Saved:
        """A unit as of one moment. Its writer is not disturbed."""
        with redis_errors():
            pipeline = self._client.pipeline(transaction=True)
            pipeline.hgetall(self._key(unit, "head")).get(self._key(unit, "outbox"))
            for part in "snapshot", "journal":
                pipeline.lrange(self._key(unit, part), 0, -1)
            fields, outbox, pieces, entries = await pipeline.execute()
        head = Head.of(unit, fields)
        if head.commits and (not pieces or outbox is None or len(entries) != head.entries):
            raise Lost(f"Redis has lost part of {unit}; its maxmemory-policy must be noeviction")
        state = Change(b"".join(map(decompress, pieces)), entries)
        return Saved(head, state, decompress(outbox) if outbox else b"")

    async def heads(self, units: Iterable[str]) -> list[Head]:
        units = list(units)
        with redis_errors():
            pipeline = self._client.pipeline(transaction=False)
            for unit in units:
                pipeline.hgetall(self._key(unit, "head"))
            return list(map(Head.of, units, await pipeline.execute()))

    def _key(self, unit: str, part: str) -> str:
        """The braces keep a unit's keys on one node of a Redis Cluster."""
        return f"{self._prefix}{{{unit}}}:{part}"

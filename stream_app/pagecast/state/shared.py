"""What the workers share in Redis besides their tasks: notes, leases and published models."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from secrets import token_hex

import msgspec

from pagecast.engine.messages import Stream
from pagecast.state.connection import Connection, Forbidden
from pagecast.state.plain_keys import PlainKeys

LEASE_MS = 15_000


class Shared:
    def __init__(self, redis: Connection, owner: str) -> None:
        self._redis = redis
        self._client, self._prefix, self._owner = redis.client, redis.prefix, owner
        self._lease, self._replace = redis.script("lease"), redis.script("replace")
        self._duties: set[str] = set()

    async def recall(self, name: str) -> bytes | None:
        async with self._redis.errors():
            note: bytes | None = await self._client.get(f"{self._prefix}note:{name}")
        return note

    async def remember(self, name: str, note: bytes) -> None:
        async with self._redis.errors():
            await self._client.set(f"{self._prefix}note:{name}", note)

    async def revise(self, name: str, change: Callable[[bytes | None], bytes]) -> None:
        done = False
        while not done:
            note = await self.recall(name)
            arguments = note or b"", change(note)
            async with self._redis.errors():
                done = await self._replace([f"{self._prefix}note:{name}"], arguments)

    async def notes(self) -> dict[str, bytes]:
        start = f"{self._prefix}note:"
        async with self._redis.errors():
            keys = [key async for key in self._client.scan_iter(f"{start}*", 1000)]
            return {key.decode().removeprefix(start): await self._client.get(key) for key in keys}

    async def leads(self, duty: str, lease_ms: int = LEASE_MS) -> bool:
        self._duties.add(duty)
        async with self._redis.errors():
            return bool(await self._lease([f"{self._prefix}lease:{duty}"], [self._owner, lease_ms]))

    async def resign(self) -> None:
        """Give up every lease, so that nobody waits for one to run out."""
        for duty in list(self._duties):
            await self.leads(duty, lease_ms=0)

    async def publish(self, stream: Stream, model: bytes) -> None:
        name = msgspec.json.encode(stream).decode()
        async with self._redis.errors():
            await self._client.set(self._model_key(stream), model)
            await self._client.hset(f"{self._prefix}models", name, token_hex(8))

    async def versions(self) -> dict[Stream, bytes]:
        """Of the published models. Each publication has a new one."""
        async with self._redis.errors():
            versions: Mapping[bytes, bytes] = await self._client.hgetall(f"{self._prefix}models")
        return {msgspec.json.decode(name, type=Stream): one for name, one in versions.items()}

    async def model(self, stream: Stream) -> bytes | None:
        async with self._redis.errors():
            model: bytes | None = await self._client.get(self._model_key(stream))
        return model

    async def clear(self) -> None:
        """Delete the whole state, with the tasks and the plain keys, except the leases."""
        async with self._redis.errors():
            async for key in self._client.scan_iter(f"{self._prefix}*", 1000):
                if not key.startswith(f"{self._prefix}lease:".encode()):
                    await self._client.unlink(key)
        with suppress(Forbidden):  # then none were written
            await PlainKeys.clear(self._redis)

    def _model_key(self, stream: Stream) -> str:
        return f"{self._prefix}model:{stream.kind}:{stream.site}"

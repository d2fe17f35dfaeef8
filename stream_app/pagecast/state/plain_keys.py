"""Keep each site's plain keys in Redis, for other programs to read.

They follow a forecaster's commits, but cannot be part of them: on Redis Cluster a site's keys are
on another node than the task's. So each site has a fence of its own, which holds a token.

1. Open: put a new token in the fence, and only then check that the task is still ours.
2. Read what the keys hold. An index lists them.
3. Write the differences, with a script that checks the token and replaces it.

A worker that has lost the task fails step 1, or step 3 once its successor has opened the site.
If Redis loses a write, it loses that token too, and the site is opened again.
"""

from asyncio import to_thread
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from secrets import token_hex

import msgspec

from pagecast.state.connection import Connection
from pagecast.state.plain_tables import SORTED_SETS, Command, Tables, catch_up

SCRIPT_SIZE = 4000  # commands and arguments in one call, so that Redis answers others in between
KEYS_AT_ONCE = 500


class PlainKeys:
    """Of one site. After an error, drop it: what Redis holds is not known."""

    def __init__(self, redis: Connection, site: str) -> None:
        self._redis, self._site, self._script = redis, site, redis.script("plain_keys")
        tag = site.replace("%", "%25").replace("}", "%7D")  # a brace would end the hash tag
        self._prefix = f"{redis.plain_prefix}{{{tag}}}:"
        self._fence, self._index = f"{self._prefix}fence", f"{self._prefix}keys"
        self._token = ""
        self._written: Tables = {}

    async def write(self, tables: Tables, confirm: Callable[[], Awaitable[None]]) -> None:
        """`confirm` raises unless the site's task is still this worker's."""
        async with self._redis.errors():
            while not (self._token and await self._update(tables)):
                await self._open(confirm)

    @classmethod
    async def clear(cls, redis: Connection) -> None:
        """Delete those of all sites. Delete the tasks first, or a worker could write them again."""
        client, sites = redis.client, _sites_key(redis)
        async with redis.errors():
            for site in await client.smembers(sites):
                keys = cls(redis, site.decode())
                await client.unlink(keys._fence)
                async for names in keys._names():
                    await client.unlink(*(keys._prefix + name for name in names))
                await client.unlink(keys._index)
            await client.unlink(sites)

    async def _open(self, confirm: Callable[[], Awaitable[None]]) -> None:
        client, self._token, self._written = self._redis.client, token_hex(8), {}
        await client.sadd(_sites_key(self._redis), self._site)
        await client.set(self._fence, self._token)
        await confirm()
        async for names in self._names():
            pipeline = client.pipeline(transaction=False)
            for name in names:
                if name.startswith(SORTED_SETS):
                    pipeline.zrange(self._prefix + name, 0, -1, withscores=True)
                else:
                    pipeline.hgetall(self._prefix + name)
            for name, table in zip(names, await pipeline.execute(), strict=True):
                self._written[name] = {k.decode(): float(v) for k, v in dict(table).items()}

    async def _update(self, tables: Tables) -> bool:
        for commands in _in_parts(await to_thread(catch_up, self._written, tables)):
            keys = [self._prefix + name for _, name, _ in commands]
            expected, self._token = self._token, token_hex(8)
            arguments = expected, self._token, msgspec.json.encode(commands)
            if not await self._script([self._fence, self._index, *keys], arguments):
                return False
        return True

    async def _names(self) -> AsyncIterator[list[str]]:
        names = [name.decode() for name in await self._redis.client.smembers(self._index)]
        for start in range(0, len(names), KEYS_AT_ONCE):
            yield names[start : start + KEYS_AT_ONCE]


def _sites_key(redis: Connection) -> str:
    return f"{redis.plain_prefix}sites"


def _in_parts(commands: list[Command]) -> Iterator[list[Command]]:
    start = size = 0
    for end, (_, _, arguments) in enumerate(commands, 1):
        size += 1 + len(arguments)
        if size >= SCRIPT_SIZE or end == len(commands):
            yield commands[start:end]
            start, size = end, 0

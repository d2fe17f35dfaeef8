"""A connection to Redis, and what its failures mean."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from pydantic import SecretStr
from redis import exceptions
from redis.asyncio import Redis, RedisCluster, Sentinel
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from pagecast.errors import PagecastError, Unavailable
from pagecast.settings.cluster import ClusterSettings

log = logging.getLogger(__name__)

CONNECT_S, REPLY_S = 5, 60
_UNREACHABLE = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.TryAgainError,
    exceptions.ClusterError,
    exceptions.RedisClusterException,
    OSError,
)
_WAIT_FOR = "BUSY", "NOREPLICAS", "UNBLOCKED"  # refusals that pass, by their first word


class Forbidden(PagecastError):
    """The Redis user lacks a right."""


class Connection:
    """No command is ever sent twice: a caller that gets `Unavailable` must look again."""

    def __init__(self, settings: ClusterSettings) -> None:
        if settings.redis is None:
            raise PagecastError("no Redis is named: give --redis URL or set PAGECAST_REDIS")
        self.plain_prefix = f"{settings.redis_prefix or settings.name}:"
        self.prefix = f"{self.plain_prefix}v1:"
        self._is_cluster = settings.redis_cluster
        self._sentinels: list[Any] = []
        url = settings.redis.get_secret_value()
        options: dict[str, Any] = {
            "password": _reveal(settings.redis_password),
            "socket_connect_timeout": CONNECT_S,
            "socket_timeout": REPLY_S,
            "retry": Retry(NoBackoff(), 0),
        }
        try:
            self.client: Any = (
                self._through_sentinels(url, options, settings)
                if settings.redis_sentinels
                else (RedisCluster if self._is_cluster else Redis).from_url(url, **options)
            )
        except (ValueError, TypeError, exceptions.RedisClusterException):
            # The library's message may quote a password.
            raise PagecastError("write the Redis URL as redis://HOST:PORT or rediss://") from None

    def script(self, name: str) -> Any:
        return self.client.register_script((files(__package__) / f"{name}.lua").read_text())

    async def warn_of_eviction(self) -> None:
        async with self.errors():
            with suppress(exceptions.NoPermissionError):
                # Managed servers refuse CONFIG GET, but answer this.
                policy = (await self.client.info("memory")).get("maxmemory_policy")
                if policy not in (None, "noeviction"):
                    log.warning(
                        f"Redis may evict pagecast's keys: its maxmemory-policy is {policy}. "
                        "Set it to noeviction."
                    )

    async def close(self) -> None:
        for client in self.client, *self._sentinels:
            await client.aclose()

    @asynccontextmanager
    async def errors(self) -> AsyncIterator[None]:
        """The library's exceptions, as ours."""
        try:
            yield
        except (exceptions.RedisError, *_UNREACHABLE) as error:
            ours = self._explain(error)
            if isinstance(ours, Unavailable) and not self._is_cluster:
                # After a failover, the pooled connections still lead to the old primary.
                with suppress(*_UNREACHABLE):
                    await self.client.connection_pool.disconnect(inuse_connections=False)
            raise ours from error

    def _explain(self, error: Exception) -> PagecastError:
        # A failed pipeline's message starts with the whole command.
        reason = str(error).rpartition("caused error: ")[2].partition(" script: ")[0][:300]
        if isinstance(error, exceptions.AuthenticationError):
            return PagecastError("Redis refused the login; check cluster.redis_password")
        if isinstance(error, exceptions.OutOfMemoryError):
            return PagecastError("Redis is full; raise its maxmemory, then start again")
        if isinstance(error, exceptions.AskError) and not self._is_cluster:  # MOVED is one too
            return PagecastError("this Redis is a Redis Cluster; set cluster.redis_cluster = true")
        if isinstance(error, exceptions.NoPermissionError):
            return Forbidden(f"Redis refused a command: {reason}")
        if isinstance(error, _UNREACHABLE):
            return Unavailable(f"cannot reach Redis: {reason}")
        if isinstance(error, exceptions.ReadOnlyError) or reason.startswith(_WAIT_FOR):
            return Unavailable(f"Redis takes no writes for now: {reason.rstrip('.')}")
        return PagecastError(f"Redis refused a command: {reason}")

    def _through_sentinels(
        self, url: str, options: dict[str, Any], settings: ClusterSettings
    ) -> Any:
        """The URL's host is the name that the sentinels know the primary by."""
        given: dict[str, Any] = dict(parse_url(url))
        tls = {name: value for name, value in given.items() if name.startswith("ssl_")}
        tls["ssl"] = given.pop("connection_class", None) is not None
        login = {"password": _reveal(settings.redis_sentinel_password), "socket_timeout": CONNECT_S}
        pairs = (one.rpartition(":") for one in (settings.redis_sentinels or "").split(","))
        addresses = [(host.strip("[]"), int(port)) for host, _, port in pairs]
        manager: Any = Sentinel(addresses, sentinel_kwargs=options | login | tls)
        self._sentinels = manager.sentinels
        primary = urlsplit(url).netloc.rpartition("@")[2].partition(":")[0]  # in its own case
        return manager.master_for(primary, **options | given | tls)


def _reveal(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None

"""A connection to Redis, and what its failures mean."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

from redis import exceptions
from redis.asyncio import Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from pagecast.errors import PagecastError, Unavailable
from pagecast.settings.cluster import ClusterSettings

_PASSING = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ReadOnlyError,
    exceptions.TryAgainError,
    exceptions.ClusterError,
    exceptions.RedisClusterException,
    OSError,
)


class Connection:
    """No command is ever sent twice: a caller that gets `Unavailable` must look again."""

    def __init__(self, settings: ClusterSettings) -> None:
        if settings.redis is None:
            raise PagecastError("no Redis is named: give --redis URL or set PAGECAST_REDIS")
        self.prefix = f"{settings.redis_prefix or settings.name}:v1:"
        password = settings.redis_password
        try:
            self.client: Any = (RedisCluster if settings.redis_cluster else Redis).from_url(
                settings.redis.get_secret_value(),
                password=password and password.get_secret_value(),
                socket_connect_timeout=5,
                socket_timeout=60,
                retry=Retry(NoBackoff(), 0),
            )
        except (ValueError, TypeError, exceptions.RedisClusterException):
            # The library's message may quote a password.
            raise PagecastError("write the Redis URL as redis://HOST:PORT or rediss://") from None

    def script(self, name: str) -> Any:
        return self.client.register_script((files(__package__) / f"{name}.lua").read_text())

    async def close(self) -> None:
        await self.client.aclose()


@contextmanager
def redis_errors() -> Iterator[None]:
    try:
        yield
    except exceptions.AuthenticationError as error:
        raise PagecastError("Redis refused the login; check cluster.redis_password") from error
    except _PASSING as error:
        raise Unavailable(f"cannot reach Redis: {error}") from error
    except exceptions.OutOfMemoryError as error:
        raise PagecastError("Redis is full; raise its maxmemory, then start again") from error
    except exceptions.RedisError as error:
        # A failed pipeline's message starts with the whole command.
        reason = str(error).rpartition("caused error: ")[2]
        if reason.startswith("BUSY"):
            raise Unavailable("Redis is busy with a script") from error
        raise PagecastError(f"Redis refused a command: {reason[:300]}") from error

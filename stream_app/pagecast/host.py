"""What a running pagecast offers to its side services: the HTTP server, notifier and warmer.

`run` and `worker` each provide a `Host`, so those services are the same in both.
"""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import Protocol

from pagecast.engine.stages.requests import RequestForecaster
from pagecast.engine.stages.uploads import UploadForecaster
from pagecast.events import Lines
from pagecast.records import Record
from pagecast.settings import Settings

Reload = Callable[[], Settings]  # reads the settings again


@dataclass(frozen=True)
class Published:
    """A private copy of a site's forecasters. It never changes; a newer one replaces it."""

    requests: RequestForecaster | None = None
    uploads: UploadForecaster | None = None


@dataclass
class Status:
    """Of this process."""

    ready: bool = False  # its state is loaded and its input can be reached
    caught_up: bool = False
    lag: int = 0  # input not yet read: bytes of files, or Kafka records
    lines: Lines = field(default_factory=Lines)
    stalled: bool = False  # it has been unable to read or to commit for a while


class Host(Protocol):
    """Attributes and `now` may be read from any thread; await the rest on the host's loop."""

    settings: Settings  # SIGHUP replaces it
    sites: dict[str, Published]  # replaced whole, never changed in place
    status: Status

    def now(self) -> float:
        """The wall clock, in epoch seconds. The demo's runs fast."""

    def subscribe(self) -> AsyncIterator[list[Record]]:
        """Records from now on. A subscriber that falls far behind misses the oldest."""

    async def submit(self, lines: list[bytes]) -> None:
        """Add native JSON events to the input. Returns once a crash cannot lose them.

        Raises `PagecastError` if they could not be stored.
        """

    async def recall(self, name: str) -> bytes | None:
        """A small note that survives restarts and is shared by all workers."""

    async def remember(self, name: str, note: bytes) -> None: ...

    async def revise(self, name: str, change: Callable[[bytes | None], bytes]) -> None:
        """Replace a note with `change` of it, so that no other revision is lost."""

    async def leads(self, duty: str) -> bool:
        """Whether this process is the one to do `duty`. Ask again at least every 5 s."""

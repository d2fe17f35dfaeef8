"""Turn the feeds' new entries into upload events, in whichever process leads that duty."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from pagecast.errors import Unavailable
from pagecast.events import Batch
from pagecast.host import Host
from pagecast.ingest.feeds.poller import FeedPoller, FeedState
from pagecast.ingest.homes import Homes
from pagecast.state.version import seal, unseal
from pagecast.support.service import Service

FEEDS = "feeds"


class Feeds(Service):
    def __init__(
        self,
        host: Host,
        homes: Callable[[], Homes],
        accept: Callable[[Batch, dict[str, bytes]], Awaitable[None]],
    ) -> None:
        """`accept` stores a poll's events, and its notes no sooner."""
        super().__init__()
        self._host, self._homes, self._accept = host, homes, accept
        self._poller: FeedPoller | None = None

    @Service.timer(1, exec_first=True)
    async def _poll(self) -> None:
        # After a failure or a lost lease the poller is dropped, and loaded again from the state.
        host, poller, self._poller = self._host, self._poller, None
        if not (host.settings.input.feeds and await host.leads(FEEDS)):
            return
        with suppress(Unavailable):
            if poller is None:
                saved = await host.recall(FEEDS)
                poller = FeedPoller(host.settings, unseal(saved, FeedState) if saved else None)
            batch = await poller.poll(host.now(), self._homes())
            if await host.leads(FEEDS):
                if len(batch.events):
                    await self._accept(batch, {FEEDS: seal(poller.state)})
                self._poller = poller

"""Turn the feeds' new entries into upload events, in whichever process leads that duty."""

import asyncio
from collections.abc import Awaitable, Callable

from pagecast.events import Batch
from pagecast.host import Host
from pagecast.ingest.feeds.poller import FeedPoller, FeedState
from pagecast.ingest.homes import Homes
from pagecast.state.version import seal, unseal

FEEDS = "feeds"


async def poll_feeds(
    host: Host,
    homes: Callable[[], Homes],
    accept: Callable[[Batch, dict[str, bytes]], Awaitable[None]],
) -> None:
    """For as long as `host` leads. `accept` stores a poll's events, and its notes no sooner."""
    if not (host.settings.input.feeds and await host.leads(FEEDS)):
        return
    saved = await host.recall(FEEDS)
    poller = FeedPoller(host.settings, unseal(saved, FeedState) if saved else None)
    while True:
        batch = await poller.poll(host.now(), homes())
        if not await host.leads(FEEDS):
            return
        if len(batch.events):
            await accept(batch, {FEEDS: seal(poller.state)})
        await asyncio.sleep(1)

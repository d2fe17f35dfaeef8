"""Uploads from polling the feeds and sitemaps in `input.feeds`."""

import asyncio
import logging
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from math import inf
from statistics import mode
from typing import TYPE_CHECKING

from xxhash import xxh3_64_hexdigest

from pagecast.events import Batch, Event, Kind
from pagecast.ingest.classify.filter import Classifier
from pagecast.ingest.classify.pages import split_url
from pagecast.ingest.feeds.entries import FeedError, check_size, parse_feed
from pagecast.ingest.feeds.news import Memory, compare
from pagecast.ingest.homes import Homes
from pagecast.settings import Settings

if TYPE_CHECKING:
    from aiohttp import ClientSession

log = logging.getLogger(__name__)

MAX_SITEMAPS = 20  # of an index: those changed last
TIMEOUT_S = 30
USER_AGENT = "pagecast-feeds (bot)"


@dataclass
class FeedState:
    """Save it in one transaction with the events of the poll that led to it."""

    documents: dict[str, Memory] = field(default_factory=dict)  # by a digest of site and address


class FeedPoller:
    def __init__(self, settings: Settings, state: FeedState | None = None) -> None:
        self.state = state or FeedState()
        self._settings, self._classifier = settings.input, Classifier(settings)
        self._polled_at = -inf
        self._problems: dict[int, str] = {}

    async def poll(self, now: float, homes: Homes | None = None) -> Batch:
        """What is new, if a poll is due. A feed that fails is logged and asked again next time.

        Each site with a feed that answered also gets a count of 0 at `now`, which moves its time.
        `state` is replaced as this returns, so a poll that is cancelled loses nothing.
        `homes` lets a feed that has no site join one that the logs have shown.
        """
        if not self._settings.feeds or 0 <= now - self._polled_at < self._settings.feed_every_s:
            return Batch.of()
        import aiohttp

        self._polled_at = now
        timeout, headers = aiohttp.ClientTimeout(total=TIMEOUT_S), {"User-Agent": USER_AGENT}
        async with aiohttp.ClientSession(timeout=timeout, headers=headers) as session:
            round_ = _Round(session, self._classifier, now, dict(self.state.documents))
            for number, feed in enumerate(self._settings.feeds):
                site = feed.site or ""
                problem = await round_.read_feed(feed.url.get_secret_value(), site)
                if problem != self._problems.get(number, ""):
                    log.warning("input.feeds[%d]: %s", number, problem or "it answers again")
                self._problems[number] = problem
        self.state = FeedState({key: round_.documents[key] for key in round_.wanted})
        homes = homes or Homes()
        heard = {site or homes.site_of(linked, self._settings) for site, linked in round_.heard}
        ticks = [Event(now, Kind.UPLOAD, 0, site) for site in sorted(heard)]
        batch = Batch.of([*sorted(round_.events), *ticks])
        homes.place(batch.events, self._settings)
        return batch


@dataclass
class _Round:
    """One poll of every feed."""

    session: "ClientSession"
    classifier: Classifier
    now: float
    documents: dict[str, Memory]
    wanted: list[str] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    heard: set[tuple[str, str]] = field(default_factory=set)  # `site` and `linked` of a `Memory`

    async def read_feed(self, url: str, site: str) -> str:
        """Returns what went wrong, if anything."""
        before = self.documents.get(_key(url, site), Memory(site))
        problem = await self._read(url, before)
        for sitemap in self.documents[_key(url, site)].sitemaps:
            # What a sitemap that has just joined its index holds is new.
            fresh = Memory(site, before.read_at)
            memory = self.documents.get(_key(sitemap, site), fresh)
            problem = await self._read(sitemap, memory) or problem
        return problem

    async def _read(self, url: str, memory: Memory) -> str:
        import aiohttp

        key = _key(url, memory.site)
        self.wanted.append(key)
        self.documents[key] = memory
        try:
            self.documents[key] = await self._fetch(url, memory)
        except FeedError as error:
            return str(error)
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            return f"it could not be fetched ({type(error).__name__})"  # its text holds the address
        self.heard.add((memory.site, self.documents[key].linked))
        return ""

    async def _fetch(self, url: str, memory: Memory) -> Memory:
        conditions = {"If-None-Match": memory.etag, "If-Modified-Since": memory.modified}
        headers = {name: value for name, value in conditions.items() if value}
        async with self.session.get(url, headers=headers, max_redirects=5) as response:
            if response.status == HTTPStatus.NOT_MODIFIED and headers:
                return replace(memory, read_at=self.now)
            if response.status != HTTPStatus.OK:
                raise FeedError(f"it answered {response.status}")
            body = bytearray()
            async for piece in response.content.iter_chunked(1 << 16):
                body += piece
                check_size(len(body))
        document = await asyncio.to_thread(parse_feed, bytes(body))
        validators = (response.headers.get(name, "") for name in ("ETag", "Last-Modified"))
        etag, modified = (value if value.isascii() else "" for value in validators)
        updated = Memory(memory.site, self.now, etag, modified)
        links = [entry.link for entry in document.entries[:100]] or [url]
        updated.linked = mode(map(self.classifier.pages.site_of_link, links))

        if document.is_index:
            hosts = {split_url(url)[0], split_url(str(response.url))[0]}
            own = [entry for entry in document.entries if split_url(entry.link)[0] in hosts]
            own.sort(key=lambda entry: entry.updated)
            updated.sitemaps = list(dict.fromkeys(entry.link for entry in own[-MAX_SITEMAPS:]))
        else:
            others = [
                m for m in self.documents.values() if m.site == memory.site and m is not memory
            ]
            events, updated.entries = await asyncio.to_thread(
                compare, document.entries, memory, others, self.now, self.classifier
            )
            self.events += events
        return updated


def _key(url: str, site: str) -> str:
    return xxh3_64_hexdigest(f"{site} {url}".encode())

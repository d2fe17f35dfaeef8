"""One poll of every feed, and of the sitemaps that their indexes lead to."""

import asyncio
from dataclasses import dataclass, field, replace
from math import inf
from statistics import mode
from typing import TYPE_CHECKING

from xxhash import xxh3_64_hexdigest

from pagecast.events import Event
from pagecast.ingest.classify.filter import Classifier
from pagecast.ingest.classify.pages import split_url
from pagecast.ingest.feeds.entries import FeedError
from pagecast.ingest.feeds.fetching import BusyError, FetchedFeed, fetch
from pagecast.ingest.feeds.news import BACKDATED_S, Memory, compare, entry_time

if TYPE_CHECKING:
    from aiohttp import ClientSession

MAX_INDEX_DEPTH = 3  # indexes that list indexes
MAX_SITEMAPS = 1000  # under one feed
MAX_PAGES = 1_000_000  # under one feed
# Of an index's sitemaps, the likeliest to change are asked at each poll, and the rest take turns.
ALWAYS_ASKED = 20
ASKED_IN_TURN = 40
SAMPLE_LINKS = 100


@dataclass
class FeedReport:
    """What the user should hear about one feed."""

    problem: str = ""  # it failed this time
    omissions: set[str] = field(default_factory=set)  # parts of it are never read
    sitemaps: int = 0
    pages: int = 0


@dataclass
class Round:
    session: "ClientSession"
    classifier: Classifier
    now: float
    documents: dict[str, Memory]  # by `document_key`
    asked_at: dict[str, float]  # by the same; unlike `Memory.read_at`, it counts failures too
    wanted: set[str] = field(default_factory=set)  # the documents that are still listed
    events: list[Event] = field(default_factory=list)
    heard: set[tuple[str, str]] = field(default_factory=set)  # `site` and `linked` of a `Memory`
    _old: set[str] = field(default_factory=set)  # sitemaps that their index dates long ago

    def __post_init__(self) -> None:
        feeds = self.classifier.settings.feeds
        urls = [(feed.url.get_secret_value(), feed.site or "") for feed in feeds]
        self._retry_at = {_host(url): 0.0 for url, _ in urls}  # by host
        for url, site in urls:
            if memory := self.documents.get(document_key(url, site)):
                self._retry_at[_host(url)] = max(self._retry_at[_host(url)], memory.retry_at)

    def must_wait(self, url: str) -> bool:
        return self.now < self._retry_at.get(_host(url), 0)

    async def read_feed(self, url: str, site: str) -> FeedReport:
        report, key = FeedReport(), document_key(url, site)
        await self._visit(url, self.documents.get(key, Memory(site)), url, report, 0, due=True)
        self.documents[key] = replace(self.documents[key], retry_at=self._retry_at[_host(url)])
        return report

    async def _visit(
        self, url: str, before: Memory, feed: str, report: FeedReport, depth: int, due: bool
    ) -> None:
        """Read a document if it is due, and go on to the sitemaps that it lists."""
        key = document_key(url, before.site)
        self.wanted.add(key)
        self.documents[key] = before
        if due and not self.must_wait(feed):
            self.asked_at[key] = self.now
            try:
                self.documents[key] = await self._read(url, before, report, is_listed=depth > 0)
                self.heard.add((before.site, self.documents[key].linked))
            except FeedError as error:
                report.problem = f"one of its sitemaps failed: {error}" if depth else str(error)
                if isinstance(error, BusyError):
                    self._retry_at[_host(feed)] = self.now + error.wait_s
        report.pages += len(self.documents[key].entries)

        keys = {url: document_key(url, before.site) for url in self.documents[key].sitemaps}
        asked = self._due(list(keys.values()))
        for sitemap, key in keys.items():
            if key in self.wanted:
                continue
            if (
                depth == MAX_INDEX_DEPTH
                or report.sitemaps == MAX_SITEMAPS
                or report.pages > MAX_PAGES
            ):
                report.omissions.add(
                    f"only {MAX_SITEMAPS:,} sitemaps, {MAX_PAGES:,} pages and {MAX_INDEX_DEPTH} "
                    "levels of indexes are read; list the sitemaps that get new pages instead"
                )
                break
            report.sitemaps += 1
            # A sitemap that has just joined its index is compared with the index's last reading.
            has_joined = sitemap not in before.sitemaps and sitemap not in self._old
            unread = Memory(before.site, before.read_at if has_joined else None)
            memory = self.documents.get(key, unread)
            await self._visit(sitemap, memory, feed, report, depth + 1, key in asked)

    def _due(self, keys: list[str]) -> set[str]:
        def last_asked(key: str) -> float:
            read_at = self.documents[key].read_at if key in self.documents else None
            return self.asked_at.get(key, -inf if read_at is None else read_at)

        in_turn = sorted(keys[ALWAYS_ASKED:], key=last_asked)
        never = (key for key in in_turn if last_asked(key) == -inf)
        return {*keys[:ALWAYS_ASKED], *in_turn[:ASKED_IN_TURN], *never}

    async def _read(self, url: str, memory: Memory, report: FeedReport, is_listed: bool) -> Memory:
        if (fetched := await fetch(self.session, url, memory, self.now)) is None:
            return replace(memory, read_at=self.now)
        entries = fetched.document.entries
        updated = Memory(memory.site, self.now, fetched.etag, fetched.modified)
        links = [entry.link for entry in entries[:SAMPLE_LINKS]] or [url]
        updated.linked = mode(map(self.classifier.pages.site_of_link, links))
        if fetched.document.is_index:
            updated.sitemaps = self._sitemaps(fetched, report)
            return updated

        others = [m for m in self.documents.values() if m.site == memory.site and m is not memory]
        is_first = is_listed and not memory.entries
        events, updated.entries = await asyncio.to_thread(
            compare, entries, memory, others, self.now, self.classifier, is_first
        )
        self.events += events
        return updated

    def _sitemaps(self, index: FetchedFeed, report: FeedReport) -> list[str]:
        """The likeliest to change first: by their dates, and then those at either end."""
        hosts = {*self._retry_at, _host(index.url)}  # an index must not send requests elsewhere
        listed = [entry for entry in index.document.entries if entry.link]
        dates = {
            e.link: entry_time(e.updated, self.classifier) for e in listed if _host(e.link) in hosts
        }
        if any(entry.link not in dates for entry in listed):
            report.omissions.add(
                "its sitemaps on other hosts are not read; add them to input.feeds"
            )
        self._old |= {url for url, date in dates.items() if 0 < date < self.now - BACKDATED_S}
        from_end = {url: min(at, len(dates) - 1 - at) for at, url in enumerate(dates)}
        return sorted(dates, key=lambda url: (-dates[url], from_end[url]))[: MAX_SITEMAPS + 1]


def document_key(url: str, site: str) -> str:
    return xxh3_64_hexdigest(f"{site} {url}".encode())


def _host(url: str) -> str:
    return split_url(url)[0].rpartition("@")[2].lower()

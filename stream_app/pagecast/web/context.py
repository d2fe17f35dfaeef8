"""What routes share: the host, a thread for slow answers, and common query parameters."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, TypeAlias, TypeVar

from fastapi import HTTPException, Query, Request

from pagecast.host import Host
from pagecast.ingest.classify.pages import PageClassifier
from pagecast.web.next_queue import NextQueue
from pagecast.web.site import Site

T = TypeVar("T")

MOST_WAITING = 64  # slow answers
LONGEST_PAGE = 8192

SiteName: TypeAlias = Annotated[
    str | None, Query(alias="site", description="May be left out while there is one site")
]
Page: TypeAlias = Annotated[str, Query(min_length=1, max_length=LONGEST_PAGE, examples=["/"])]
Top: TypeAlias = Annotated[int, Query(ge=1, le=1000, description="How many to list")]


@dataclass
class Context:
    host: Host
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    next_pages: NextQueue = field(default_factory=NextQueue)
    streams: int = 0
    _waiting: int = 0
    _thread: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1, "query"))

    @staticmethod
    def of(request: Request) -> "Context":
        context: Context = request.app.state.context
        return context

    @cached_property
    def _pages(self) -> PageClassifier:
        return PageClassifier(self.host.settings.input)

    def page(self, url: str, site: Site) -> str:
        """The page that a request for `url` would count as."""
        return self._pages.named(url, site.requests.stats.pages if site.requests else ())

    async def slowly(self, work: Callable[[], T]) -> T:
        """Do `work` off the event loop. One thread, so that quick answers win the GIL often."""
        if self._waiting >= MOST_WAITING:
            raise HTTPException(429, "too many queries are waiting", {"retry-after": "1"})
        self._waiting += 1
        try:
            return await asyncio.wrap_future(self._thread.submit(work))
        finally:
            self._waiting -= 1


def one_site(request: Request, name: str | None) -> Site:
    return Site.one(Context.of(request).host, name)


def sites(request: Request, name: str | None) -> list[Site]:
    return Site.every(Context.of(request).host, name)

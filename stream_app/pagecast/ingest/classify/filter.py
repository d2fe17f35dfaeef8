"""Requests in columns, whatever format they came in, sifted into views and noise."""

import re
from collections.abc import Mapping
from datetime import UTC
from functools import partial
from itertools import repeat
from operator import contains

import numpy as np

from pagecast.events import Kind, Texts
from pagecast.ingest.classify.agents import WARMER, judge_agent
from pagecast.ingest.classify.pages import Pages, as_sent, split_url
from pagecast.ingest.classify.visitors import ABSENT, Visitors
from pagecast.ingest.formats.times import time_or_nan
from pagecast.ingest.memo import Memo
from pagecast.ingest.parsed import Parsed, Reason
from pagecast.settings import Settings
from pagecast_models.core.arrays import Ints

_ASSET_TYPE = re.compile(r"(image|font|audio|video)/|text/css|\w+/(x-)?(javascript|font|wasm)")
_API_TYPE = re.compile(r"application/([\w.-]*\+)?json|application/(rss|atom)|text/event-stream")
_OF_VIEWS = {"address", "forwarded", "visitor", "cookies", "agent", "referrer"}
_PROBED = ("/health", "/status")  # also the names of pages that people read


def judge_status(status: str) -> int:
    viewed = (len(status) == 3 and status[0] == "2") or status == "304"
    return Reason.NONE if viewed else Reason.STATUS


def _judge_type(content_type: str) -> int:
    if _ASSET_TYPE.match(content_type):
        return Reason.ASSET
    return Reason.API if _API_TYPE.match(content_type) else Reason.NONE


def _judge_purpose(purpose: str) -> int:
    return Reason.PREFETCH if re.search("(?i)pre(fetch|render|view)", purpose) else Reason.NONE


class Classifier:
    """Each test sees only the rows that passed those before it, and each distinct text once."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings.input
        self.zone = settings.timezone or UTC
        self.pages = Pages(settings.input)
        self.time = Memo(partial(time_or_nan, zone=self.zone, day_first=settings.input.day_first))
        self._visitors = Visitors(settings.input)
        self._request = Memo(self._judge_request)
        self._page = Memo(self._page_of)
        self._referrer = Memo(self._referrer_of)
        self.tests = {
            "status": Memo(judge_status),
            "content_type": Memo(_judge_type),
            "agent": Memo(partial(judge_agent, settings=settings.input)),
            "purpose": Memo(_judge_purpose),
        }

    def classify(self, logged: Mapping[str, list[str]]) -> Parsed:
        """`logged` has a column for each role. Absent text is empty, or a dash."""
        requests, times = logged.get("request") or _request_lines(logged), logged["time"]
        if "date" in logged:
            times = list(map("{}T{}Z".format, logged["date"], times))
        parsed = Parsed.skipped(len(times))
        parsed.time = self.time.column(times, float)
        if "host" in logged:
            parsed.site = self.pages.site_of_host.column(logged["host"])
        else:
            parsed.site.fill(self.settings.site)

        parsed.reason = reason = self._request.codes(requests)
        for role, test in self.tests.items():
            if role in logged:
                rows = np.flatnonzero(reason == 0)
                reason[rows] = test.codes(_pick(logged[role], rows.tolist()))

        parsed.kind.fill(Kind.NOISE)
        rows = np.flatnonzero((reason == 0) | (reason == Reason.PREFETCH))
        if len(rows):
            picked = rows.tolist()
            roles = logged.keys() & _OF_VIEWS
            views = {role: _pick(logged[role], picked) for role in roles}
            views["request"] = _pick(requests, picked)
            self._describe(parsed, rows, views, "host" in logged)

        agents = logged.get("agent", ())
        if WARMER in "".join(agents):
            parsed.drop(np.fromiter(map(contains, agents, repeat(WARMER)), bool), Reason.WARMING)
        return parsed.check_times()

    def _describe(
        self, parsed: Parsed, rows: Ints, views: Mapping[str, list[str]], has_host: bool
    ) -> None:
        pages = self._page.column(views["request"])
        parsed.reason[rows[pages == ""]] = Reason.BAD_URL
        if not set(_PROBED).isdisjoint(pages.tolist()):
            agents = views.get("agent") or [""] * len(rows)
            for row, page, agent in zip(rows, pages, agents, strict=True):
                if page in _PROBED and "Mozilla" not in agent and page not in self.settings.pages:
                    parsed.reason[row] = Reason.HEALTH_CHECK

        reason = parsed.reason[rows]
        kept = (reason == 0) | (reason == Reason.PREFETCH)
        viewed = rows[kept]
        parsed.kind[viewed] = np.where(reason[kept], Kind.PREFETCH, Kind.VIEW)
        parsed.page[viewed] = pages[kept]
        parsed.visitor[viewed] = np.fromiter(self._visitors.identify(views), object)[kept]
        if "referrer" in views:
            sites = parsed.site[rows] if has_host else None
            parsed.referrer[viewed] = self.referrers(views["referrer"], sites)[kept]

    def referrers(self, urls: list[str], sites: Texts | None) -> Texts:
        """The pages that `urls` name, except those known to be on another site."""
        found = map(self._referrer.__getitem__, urls)
        ours = repeat("") if sites is None else sites.tolist()
        pages = [
            page if theirs == site or not (theirs and site) else ""
            for (theirs, page), site in zip(found, ours, strict=False)
        ]
        return np.fromiter(pages, object)

    def _judge_request(self, request: str) -> int:
        if not request.startswith("GET "):
            return Reason.METHOD
        return self.pages.reason(_target(request))

    def _page_of(self, request: str) -> str:
        target = _target(request)
        if not self.settings.keep_parameters:
            target = target.partition("?")[0]
        return self.pages.page[as_sent(target)]

    def _referrer_of(self, url: str) -> tuple[str, str]:
        host, target = split_url(url)
        if host:
            return self.pages.site_of_host[host], self.pages.page[as_sent(target)]
        return "", "" if url in ABSENT else self.pages.page[url]


def _target(request: str) -> str:
    target, found, _ = request[4:].rpartition(" HTTP/")
    return (target if found else request[4:]).strip()


def _request_lines(logged: Mapping[str, list[str]]) -> list[str]:
    paths = logged["path"]
    if "query" in logged:
        paths = [
            path if query in ABSENT or "?" in path else f"{path}?{query.removeprefix('?')}"
            for path, query in zip(paths, logged["query"], strict=True)
        ]
    return list(map(" ".join, zip(logged.get("method") or repeat("GET"), paths, strict=False)))


def _pick(column: list[str], rows: list[int]) -> list[str]:
    return column if len(rows) == len(column) else [column[row] for row in rows]

"""Requests in columns, whatever format they came in, classified as views, prefetches or noise."""

import re
from collections.abc import Mapping
from datetime import UTC
from functools import partial
from itertools import repeat
from operator import contains

import numpy as np

from pagecast.cache_status import read_status
from pagecast.events import Kind
from pagecast.ingest.classify.agents import WARMER, judge_agent
from pagecast.ingest.classify.origins import bot_origin, referrer_host
from pagecast.ingest.classify.pages import FRAMEWORK_PREFETCH, PageClassifier, as_sent, split_url
from pagecast.ingest.classify.referrers import Referrers
from pagecast.ingest.classify.visitors import ABSENT, Visitors
from pagecast.ingest.formats.time_columns import Times
from pagecast.ingest.memo import Memo, pick
from pagecast.ingest.parsed import NO_EVENT, Parsed, Reason
from pagecast.settings import Settings
from pagecast_models.core.arrays import Floats, Ints

_ASSET_TYPE = re.compile(r"(image|font|audio|video)/|text/css|\w+/(x-)?(javascript|font|wasm)")
_API_TYPE = re.compile(r"application/([\w.-]*\+)?json|application/(rss|atom)|text/event-stream")
_VIEW_ROLES = {"request", "address", "forwarded", "visitor", "cookies", "agent"}
_PROBED = ("/health", "/status")  # health checks, unless a browser asks for them
# Flags beside the reason in what `_judge_request` returns.
_HAS_HOST, _IS_PREFETCH = 128, 64
_STATUS = re.compile(r"\d\d\d\b|0?$|-")  # the last two: no answer was sent
_SERVER_ERROR = re.compile(r"5\d\d\b")


def judge_status(status: str) -> int:
    if not _STATUS.match(status):
        return Reason.MALFORMED
    if status.startswith("206"):
        return Reason.RANGE
    return Reason.NONE if status.startswith(("2", "304")) else Reason.STATUS


def _judge_type(content_type: str) -> int:
    if _ASSET_TYPE.match(content_type):
        return Reason.ASSET
    return Reason.API if _API_TYPE.match(content_type) else Reason.NONE


def _judge_purpose(purpose: str) -> int:
    return Reason.PREFETCH if re.search("(?i)pre(fetch|render|view)", purpose) else Reason.NONE


_fractions = Memo(lambda digits: float(f"0.{digits}") if digits.isdecimal() else 0.0)


class Classifier:
    """Applies the filters in turn, each to the rows that are left. Verdicts are memoised."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings.input
        self.zone = settings.timezone or UTC
        self.pages = PageClassifier(settings.input)
        self.times = Times(self.zone, settings.input.day_first)
        self._visitors = Visitors(settings.input)
        self._request = Memo(self._judge_request)
        self._url_site = Memo(self._site_of_request)
        self._page = Memo(self._page_of)
        self.referrers = Referrers(self.pages)
        self.host = Memo(referrer_host)
        self.bot = Memo(partial(bot_origin, settings=settings.input))
        self.cache_status: Memo[int] = Memo(read_status)
        self.tests = {
            "status": Memo(judge_status),
            "content_type": Memo(_judge_type),
            "agent": Memo(partial(judge_agent, settings=settings.input)),
            "purpose": Memo(_judge_purpose),
        }

    def classify(self, logged: Mapping[str, list[str]], url_names_site: bool = True) -> Parsed:
        """`logged` has a column for each role. Absent text is empty, or a dash."""
        requests = logged.get("request") or _request_lines(logged)
        parsed = Parsed.skipped(len(requests))
        parsed.time = self._times(logged)
        verdicts = self._request.codes(requests)
        has_host = np.full(len(requests), "host" in logged)
        if "host" in logged:
            parsed.site = self.pages.site_of_host.column(logged["host"])
        elif url_names_site and (has_host := verdicts >= _HAS_HOST).any():
            parsed.site = self._url_site.column(requests)
        else:
            parsed.site.fill(self.settings.site)

        parsed.reason = reason = verdicts % _IS_PREFETCH
        for role, test in self.tests.items():
            if role in logged:
                rows = np.flatnonzero(reason == 0)
                reason[rows] = test.codes(pick(logged[role], rows.tolist()))
        parsed.kind.fill(Kind.NOISE)
        parsed.kind[reason == Reason.MALFORMED] = NO_EVENT
        if errors := set(filter(_SERVER_ERROR.match, set(logged.get("status", ())))):
            parsed.kind[[status in errors for status in logged["status"]]] = Kind.ERROR
        if (by_framework := (reason == 0) & (verdicts & _IS_PREFETCH > 0)).any():
            reason[by_framework], self.referrers.has_seen_prefetch = Reason.PREFETCH, True

        if len(rows := np.flatnonzero((reason == 0) | (reason == Reason.PREFETCH))):
            self._describe(parsed, rows, _rows_of({**logged, "request": requests}, rows))
        if "referrer" in logged and len(rows := self.referrers.fill(parsed, logged, has_host)):
            self._hand_on_referrers(parsed, logged, rows)

        if "cache" in logged:
            rows = np.flatnonzero(parsed.kind == Kind.VIEW)
            parsed.cache[rows] = self.cache_status.codes(pick(logged["cache"], rows.tolist()))

        agents = logged.get("agent", ())
        for role, memo, rows in (
            ("referrer", self.host, np.flatnonzero(parsed.kind == Kind.VIEW)),
            ("agent", self.bot, np.flatnonzero(parsed.kind >= Kind.NOISE)),
        ):
            if role in logged:
                parsed.origin[rows] = memo.column(pick(logged[role], rows.tolist()))
        if WARMER in "".join(agents):
            parsed.drop(np.fromiter(map(contains, agents, repeat(WARMER)), bool), Reason.WARMING)
        return parsed.check_times()

    def _times(self, logged: Mapping[str, list[str]]) -> Floats:
        texts = logged["time"]
        if "date" in logged:
            texts = list(map("{}T{}Z".format, logged["date"], texts))
        times = self.times.column(texts)
        if "fraction" in logged:
            times = times // 1 + _fractions.column(logged["fraction"], float)
        return times

    def _describe(self, parsed: Parsed, rows: Ints, views: Mapping[str, list[str]]) -> None:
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

    def _hand_on_referrers(
        self, parsed: Parsed, logged: Mapping[str, list[str]], rows: Ints
    ) -> None:
        """An image or a poll becomes its referrer's prefetch of itself, which is no view."""
        if "purpose" in logged:  # a prerendered page loads its images before it is opened
            is_open = self.tests["purpose"].codes(pick(logged["purpose"], rows.tolist())) == 0
            parsed.referrer[rows[~is_open]], rows = "", rows[is_open]
        parsed.kind[rows], parsed.page[rows] = Kind.PREFETCH, parsed.referrer[rows]
        visitors = self._visitors.identify(_rows_of(logged, rows))
        parsed.visitor[rows] = np.fromiter(visitors, object, len(rows))

    def _judge_request(self, request: str) -> int:
        target = _target(request)
        flags = _HAS_HOST if target[:1] != "/" and split_url(target)[0] else 0
        if not request.startswith("GET "):
            return flags | Reason.METHOD
        if "_" in target and FRAMEWORK_PREFETCH.search(target):
            flags |= _IS_PREFETCH
        return flags | self.pages.reason(target)

    def _site_of_request(self, request: str) -> str:
        return self.pages.site_of_host[split_url(_target(request))[0]]

    def _page_of(self, request: str) -> str:
        target = _target(request)
        if not self.settings.keep_parameters:
            target = target.partition("?")[0]
        return self.pages.page[as_sent(target)]


def _target(request: str) -> str:
    rest = request.partition(" ")[2]
    target, found, _ = rest.rpartition(" HTTP/")
    return (target if found else rest).strip()


def _rows_of(logged: Mapping[str, list[str]], rows: Ints) -> dict[str, list[str]]:
    picked = rows.tolist()
    return {role: pick(logged[role], picked) for role in logged.keys() & _VIEW_ROLES}


def _request_lines(logged: Mapping[str, list[str]]) -> list[str]:
    paths = logged["path"]
    if "query" in logged:
        paths = [
            path if query in ABSENT or "?" in path else f"{path}?{query.removeprefix('?')}"
            for path, query in zip(paths, logged["query"], strict=True)
        ]
    return list(map(" ".join, zip(logged.get("method") or repeat("GET"), paths, strict=False)))

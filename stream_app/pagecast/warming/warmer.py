"""Fetch the chosen pages into the cache, within every limit, and see what came of it."""

import asyncio
import logging
import time
from collections import Counter, deque
from collections.abc import Callable

from msgspec.structs import replace

from pagecast.engine.outputs.url_policy import fetchable
from pagecast.records import Warm
from pagecast.settings.warming import WarmingSettings
from pagecast.support.retry_after import retry_after_s
from pagecast.warming import answers
from pagecast.warming.answers import Answer
from pagecast.warming.chooser import Chooser
from pagecast.warming.fetcher import Fetch
from pagecast.warming.hints import as_url
from pagecast.warming.pacer import Pacer
from pagecast.warming.report import Outcome, Report, judge

log = logging.getLogger(__name__)

OFFER_S = 30  # candidates that no newer record has replaced are dropped after this long
POLL_S = 0.25
EXPIRY_MARGIN_S = 1.5  # nginx counts whole seconds, and from when the origin answered
CHECK_AFTER_S = 0.5
FIRST_CHECKS = 3
CHECK_EVERY = 25
GIVE_UP_S = 3600
RETRY_S = 600  # longer than any pause, so that one broken page cannot stop the others


class Warmer:
    """`now` is the clock of the records. Limits go by the event loop's, which never jumps."""

    def __init__(
        self,
        settings: WarmingSettings,
        fetch: Fetch,
        now: Callable[[], float] = time.time,
        show: Callable[[str], None] = lambda url: log.info("Would warm %s", url),
    ) -> None:
        self.report = Report(settings.target or "", settings.dry_run)
        self._settings, self._fetch, self._now, self._show = settings, fetch, now, show
        self._clock = asyncio.get_running_loop().time
        self._chooser = Chooser(settings.ttl_s + EXPIRY_MARGIN_S, settings.budget)
        self._pacer = Pacer(settings.rate_per_s, settings.slow_s)
        self._offered_at = 0.0
        self._finishing = False
        self._recent: deque[tuple[Outcome, str]] = deque(maxlen=50)
        self._confirmed: Counter[str] = Counter()  # fills since a check missed, by obstacle

    def offer(self, record: Warm) -> None:
        """Records come from outside, so the URL policy is applied again."""
        self.drop()
        allowed = fetchable(self._settings)
        pages = [entry for entry in record.pages if allowed(entry.page)]
        self._chooser.offer(replace(record, pages=pages))
        self._offered_at, self.report.site = self._clock(), record.site

    def drop(self) -> None:
        """Forget the candidates that have not had their turn."""
        self.report.dropped += len(list(self._chooser.due(self._now())))
        self._chooser.candidates = []

    def finish(self) -> None:
        """No record will follow: `run` returns once nothing more is due."""
        self._finishing = True

    async def run(self) -> None:
        async with asyncio.TaskGroup() as workers:
            for _ in range(self._settings.concurrency):
                workers.create_task(self._work())

    async def _work(self) -> None:
        while True:
            if self._clock() - self._offered_at > OFFER_S:
                self.drop()
            wait_s = self._pacer.wait_s(self._clock())
            if wait_s <= 0 and (page := next(self._chooser.choose(self._now()), None)):
                await self._warm(page)
            elif self._finishing and not any(self._chooser.due(self._now())):
                return
            else:
                await asyncio.sleep(wait_s if 0 < wait_s < POLL_S else POLL_S)

    async def _warm(self, page: str) -> None:
        if self._settings.dry_run:
            self._pacer.start(self._clock())
            self._show(self.report.target + as_url(page))
            self.report.verdict = "dry_run"
            self.report.detail = "Pages are chosen and logged, but nothing is fetched."
            return
        answer = await self._request(page, check=False)
        outcome, reason = answers.outcome(answer)
        if outcome == "filled" and await self._proves_uncached(page, answer):
            outcome, reason = "uncacheable", answers.why_missed(answer, self._settings)
        if reason:
            give_up_s = GIVE_UP_S if outcome in ("uncacheable", "refused") else RETRY_S
            self._chooser.barred[page] = self._now() + give_up_s
        self._note(outcome, reason)

    async def _request(self, page: str, check: bool) -> Answer:
        started_at = self._clock()
        self._pacer.start(started_at)
        answer = await self._fetch(page, check)
        ended_at = self._clock()
        if answer.status in (0, 429) or answer.status >= 500:
            self._pacer.back_off(ended_at, retry_after_s(answer.headers, time.time()))
            self.report.paused_until = self._now() + self._pacer.paused_until - ended_at
        else:
            self._pacer.answered(ended_at - started_at)
        return answer

    async def _proves_uncached(self, page: str, answer: Answer) -> bool:
        """Ask again, at first and then now and then. Caches can be told to ignore obstacles."""
        obstacle = answers.obstacle(answer.headers)
        confirmed = self._confirmed[obstacle]
        if confirmed >= FIRST_CHECKS and confirmed % CHECK_EVERY:
            self._confirmed[obstacle] += 1
            return False
        deadline = self._clock() + min(self._settings.ttl_s / 2, OFFER_S)
        wait_s = CHECK_AFTER_S
        while wait_s > 0:
            if self._clock() + wait_s > deadline:
                return False
            await asyncio.sleep(wait_s)
            wait_s = self._pacer.wait_s(self._clock())
        self._chooser.credit -= 1
        outcome, _ = answers.outcome(await self._request(page, check=True))
        if outcome == "already_cached":
            self.report.checks_hit += 1
            self._confirmed[obstacle] += 1
        elif outcome in ("filled", "uncacheable"):
            self.report.checks_missed += 1
            self._confirmed[obstacle] = 0
            return True
        return False

    def _note(self, outcome: Outcome, reason: str) -> None:
        report, before = self.report, self.report.verdict
        report.requests[outcome] += 1
        self._recent.append((outcome, reason))
        report.verdict, report.detail = judge(self._recent, report.checks_hit > 0)
        if report.verdict != before:
            level = logging.WARNING if report.verdict == "not_working" else logging.INFO
            log.log(level, "Warming: %s. %s", report.verdict.replace("_", " "), report.detail)

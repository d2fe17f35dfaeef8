"""Fetch the chosen pages into the cache, within every limit, and see what came of it."""

import asyncio
import logging
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace as changed

from msgspec.structs import replace

from pagecast.cache_status import CacheStatus
from pagecast.engine.outputs.url_policy import fetchable
from pagecast.records import Warm
from pagecast.settings.warming import WarmingSettings
from pagecast.support.retry_after import retry_after_s
from pagecast.warming import answers
from pagecast.warming.answers import Answer
from pagecast.warming.cache_model import CacheModel
from pagecast.warming.chooser import Chooser, PageRates
from pagecast.warming.copies import Sighting
from pagecast.warming.fetcher import Fetch
from pagecast.warming.hints import as_url
from pagecast.warming.pacer import Pacer
from pagecast.warming.report import Outcome, Report, judge

log = logging.getLogger(__name__)

OFFER_S = 30  # candidates that no newer record has replaced are dropped after this long
POLL_S = 0.25
EXPIRY_MARGIN_S = 0.02  # a request must not reach the cache just before the copy expires
CHECK_AFTER_S = 0.5
FIRST_CHECKS = 3
CHECK_EVERY = 25
REFILLING_S = 300  # the verdict says so for this long after the cache was emptied
GIVE_UP_S = 3600
RETRY_S = 600  # longer than any pause, so that one broken page cannot stop the others
FROM_THE_CACHE = "already_cached", "refreshed"


class Warmer:
    """`now` is the clock of the records. Limits go by the event loop's, which never jumps."""

    def __init__(
        self,
        settings: WarmingSettings,
        fetch: Fetch,
        now: Callable[[], float] = time.time,
        show: Callable[[str], None] = lambda url: log.info("Would warm %s", url),
    ) -> None:
        self._report = Report(settings.target or "", settings.dry_run)
        self._report.origin_budget = settings.origin_budget
        self._settings, self._fetch, self._now, self._show = settings, fetch, now, show
        self._clock = asyncio.get_running_loop().time
        self.cache, self._forecasts = CacheModel(settings.ttl_s), PageRates()
        self._chooser = Chooser.of(self.cache, settings.origin_budget, settings.budget)
        self._pacer = Pacer(settings.rate_per_s, settings.slow_s)
        self._offered_at = self._oldest_fresh_s = 0.0
        self._finishing = self._probe_is_due = False
        self._recent: deque[tuple[Outcome, str]] = deque(maxlen=50)
        self._confirmed: Counter[str] = Counter()  # fills since a check missed, by obstacle

    @property
    def report(self) -> Report:
        report, cache = self._report, self.cache
        for name, count in vars(cache.effect).items():
            setattr(report, name, count)
        report.lifetime_s, report.stale_s = cache.durations(None)
        report.status_logged = cache.status_logged
        report.refills, report.emptied_at = cache.purges.count, cache.purges.emptied_at
        return report

    def offer(self, record: Warm) -> None:
        """Records come from outside, so the URL policy is applied again."""
        self.drop()
        allowed = fetchable(self._settings)
        record = replace(
            record,
            pages=[entry for entry in record.pages if allowed(entry.page)],
            more={page: chance for page, chance in record.more.items() if allowed(page)},
            new=list(filter(allowed, record.new)),
            viewed_s_ago={page: at for page, at in record.viewed_s_ago.items() if allowed(page)},
        )
        self._forecasts.take(record)
        self._chooser.offer(record, self._forecasts.rates)
        self._offered_at, self._report.site = self._clock(), record.site
        self._probe_is_due = not self._settings.dry_run
        self._judge()

    def refill(self, emptied_at: float) -> None:
        """Somebody says that the cache was emptied."""
        self.cache.empty(emptied_at)
        self._judge()

    def drop(self) -> None:
        """Forget the candidates that have not had their turn."""
        self._report.dropped += len(list(self._chooser.due(self._now())))
        self._chooser.plan, self._chooser.rates, self._probe_is_due = [], {}, False

    def finish(self) -> None:
        """No record will follow: `run` returns once nothing more is due."""
        self._finishing = True

    async def run(self) -> None:
        async with asyncio.TaskGroup() as workers:
            for _ in range(self._settings.concurrency):
                workers.create_task(self._work())

    async def warm_now(self, page: str) -> Outcome | None:
        """Fetch a page as soon as the pace allows, whatever the plan. None in a dry run."""
        while (wait_s := self._pacer.wait_s(self._clock())) > 0:
            await asyncio.sleep(wait_s)
        return await self._warm(page)

    async def _work(self) -> None:
        while True:
            if self._clock() - self._offered_at > OFFER_S:
                self.drop()
            wait_s = self._pacer.wait_s(self._clock())
            now = max(self._now() - EXPIRY_MARGIN_S, self.cache.time)
            if wait_s <= 0 and (page := self._next_probe(now)):
                await self._probe(page)
            elif wait_s <= 0 and (page := next(self._chooser.due(now), None)):
                await self._warm(page)
            elif self._finishing and not any(self._chooser.due(self._now())):
                return
            else:
                wait_s = wait_s if wait_s > 0 else 1 - now % 1  # copies expire on whole seconds
                await asyncio.sleep(min(wait_s, POLL_S))

    def _next_probe(self, now: float) -> str | None:
        if not self._probe_is_due or self._finishing or not self._chooser.budget.affords:
            return None
        self._probe_is_due = False
        return self._chooser.probe(now)

    async def _probe(self, page: str) -> None:
        """One for each record. One that finds its page gone is followed by another at once."""
        self._report.probes += 1
        losses = len(self.cache.purges.losses)
        answer, _ = await self._look(page)
        self._bar(page, *answers.outcome(answer))
        self._probe_is_due |= len(self.cache.purges.losses) > losses
        self._judge()

    async def _warm(self, page: str) -> Outcome | None:
        if self._settings.dry_run:
            self._pacer.start(self._clock())
            self._chooser.take(page, self._now())
            self.cache.fetched(page, self._now(), Sighting())
            self._show(self._report.target + as_url(page))
            self._report.verdict = "dry_run"
            self._report.detail = "Pages are chosen and logged, but nothing is fetched."
            return None
        answer, seen = await self._look(page)
        outcome, reason = answers.outcome(answer)
        if outcome == "already_cached" and seen.status == CacheStatus.STALE:
            outcome = "refreshed"
        if outcome == "filled" and await self._proves_uncached(page, answer):
            outcome, reason = "uncacheable", answers.why_missed(answer, self._settings)
        self._bar(page, outcome, reason)
        self._report.requests[outcome] += 1
        self._recent.append((outcome, reason))
        self._judge()
        return outcome

    async def _look(self, page: str) -> tuple[Answer, Sighting]:
        """Request a page, pay for it, and tell the model of the cache what was seen."""
        self._chooser.take(page, self._now())
        answer = await self._request(page, check=False)
        answered_at = self._chooser.asked[page] = self._now()
        if not 200 <= answer.status < 300:
            return answer, Sighting()
        seen = answers.sighting(answer)
        if (
            seen.status == CacheStatus.HIT
            and seen.hides_stale
            and await self._was_stale(page, seen)
        ):
            seen = changed(seen, status=CacheStatus.STALE)
        self.cache.fetched(page, answered_at, seen)
        return answer, seen

    async def _was_stale(self, page: str, seen: Sighting) -> bool:
        """Varnish calls a stale copy a hit. It was stale if asking for it has renewed it."""
        age_s, lifetime_s = seen.age_s or 0, self.cache.durations(self.cache.copies.get(page))[0]
        if age_s < min(seen.declared[0] or self._oldest_fresh_s + 1, lifetime_s):
            return False
        if (again := await self._ask_again(page)) is None:
            return age_s >= lifetime_s
        if (answers.sighting(again).age_s or 0) < age_s:
            return True
        self._oldest_fresh_s = max(self._oldest_fresh_s, age_s)
        return False

    async def _request(self, page: str, check: bool) -> Answer:
        started_at = self._clock()
        self._pacer.start(started_at)
        answer = await self._fetch(page, check)
        ended_at = self._clock()
        took_s = ended_at - started_at
        if answer.status in (0, 429) or answer.status >= 500:
            self._pacer.back_off(ended_at, retry_after_s(answer.headers, time.time()))
            self._report.paused_until = self._now() + self._pacer.paused_until - ended_at
        elif took_s > self._settings.slow_s or answers.outcome(answer)[0] not in FROM_THE_CACHE:
            self._pacer.answered(took_s)  # a quick answer from the cache says nothing of the origin
        return answer

    async def _ask_again(self, page: str) -> Answer | None:
        """As another visitor would, a moment later. None if the pace does not allow it soon."""
        deadline = self._clock() + min(self.cache.usual.lifetime.seconds / 2, OFFER_S)
        wait_s = CHECK_AFTER_S
        while wait_s > 0:
            if self._clock() + wait_s > deadline:
                return None
            await asyncio.sleep(wait_s)
            wait_s = self._pacer.wait_s(self._clock())
        self._chooser.budget.requests -= 1
        return await self._request(page, check=True)

    async def _proves_uncached(self, page: str, answer: Answer) -> bool:
        """Ask again, at first and then now and then. Caches can be told to ignore obstacles."""
        obstacle, effect = answers.obstacle(answer.headers), self.cache.effect
        confirmed = self._confirmed[obstacle]
        if confirmed >= FIRST_CHECKS and confirmed % CHECK_EVERY:
            self._confirmed[obstacle] += 1
            return False
        if self._chooser.is_budgeted and not self._chooser.budget.affords:
            return False
        effect.renders_added += 1
        again = await self._ask_again(page)
        outcome = again and answers.outcome(again)[0]
        effect.renders_added -= outcome in (None, "already_cached")
        if outcome == "already_cached":
            self._report.checks_hit += 1
            self._confirmed[obstacle] += 1
        elif outcome in ("filled", "uncacheable"):
            self._report.checks_missed += 1
            self._confirmed[obstacle] = 0
            return True
        return False

    def _bar(self, page: str, outcome: Outcome, reason: str) -> None:
        if reason:
            give_up_s = GIVE_UP_S if outcome in ("uncacheable", "refused") else RETRY_S
            self._chooser.barred[page] = self._now() + give_up_s
            self.cache.copies.pop(page, None)  # so that it spares no miss

    def _judge(self) -> None:
        report, before = self._report, self._report.verdict
        if not self._recent:
            return
        report.verdict, report.detail = judge(self._recent, report.checks_hit > 0)
        ago_s = self._now() - self.cache.purges.emptied_at
        if ago_s < REFILLING_S and report.verdict != "not_working":
            report.verdict = "refilling"
            report.detail = "The cache was emptied. Pages are refetched in order of demand."
        if report.verdict != before:
            level = logging.WARNING if report.verdict == "not_working" else logging.INFO
            log.log(level, "Warming: %s. %s", report.verdict.replace("_", " "), report.detail)

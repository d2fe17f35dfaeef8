"""Keep each destination in step with the alerts that are firing now.

It compares states instead of following records, so nothing is missed over a restart, and an alert
that began and ended in a backlog is never sent.
"""

import logging
import time

import aiohttp
import msgspec

from pagecast.alerts.destinations import Destination, destinations
from pagecast.alerts.outbox import Outbox
from pagecast.engine.stages.tracker import FRESH_S
from pagecast.errors import PagecastError
from pagecast.host import Host
from pagecast.ingest.classify.pages import PageClassifier
from pagecast.settings import Settings
from pagecast.state.version import seal, unseal
from pagecast.support.retry_after import retry_after_s
from pagecast.support.service import Service

log = logging.getLogger(__name__)

POLL_S = 0.5
TIMEOUT_S = 4
LONGEST_PAUSE_S = 60
LONGEST_RETRY_AFTER_S = 3600


class Notifier(Service):
    def __init__(self, host: Host, settings: Settings) -> None:
        super().__init__()
        self.config = targets = list(destinations(settings.alerts))
        if targets and "alert" not in settings.forecast.emit:
            raise PagecastError(f"alerts cannot reach {targets[0].name}: add alert to --emit")
        for to in targets:
            self.add_dependency(Courier(host, to))


class Courier(Service):
    """One a destination, so that one that is down delays no other."""

    def __init__(self, host: Host, to: Destination) -> None:
        super().__init__()
        self._host, self._to = host, to
        self._note = f"alerts/{to.name}"
        self._outbox: Outbox | None = None
        self._saved = b""
        self._not_before = self._renew_at = 0.0
        self._failures = 0

    async def on_start(self) -> None:
        timeout, no_cookies = aiohttp.ClientTimeout(TIMEOUT_S), aiohttp.DummyCookieJar()
        session = aiohttp.ClientSession(timeout=timeout, cookie_jar=no_cookies)
        self._session = await self.add_async_context(session)

    @Service.timer(POLL_S, exec_first=True)
    async def _deliver(self) -> None:
        try:
            while await self._host.leads("alerts"):
                if not await self._round():
                    return
            self._outbox = None
        except PagecastError as error:
            log.warning("cannot keep track of alerts for %s: %s", self._to.name, error)
            await self.sleep(TIMEOUT_S)

    async def _round(self) -> bool:
        """Whether a message was sent."""
        if self._outbox is None:
            self._saved = await self._host.recall(self._note) or seal(Outbox())
            self._outbox = unseal(self._saved, Outbox)
            self._outbox.retire(
                PageClassifier(self._host.settings.input).site, int(self._host.now())
            )
        outbox, now = self._outbox, self._host.now()
        for site, published in self._host.sites.items():
            for kind, stream in (("requests", published.requests), ("uploads", published.uploads)):
                if stream and abs(now - stream.trailing_s - stream.clock) < FRESH_S:
                    outbox.compare(f"{kind} {site}", stream.clock, stream.alerts)
        if self._to.renew_s and time.monotonic() >= self._renew_at:
            self._renew_at = time.monotonic() + self._to.renew_s
            outbox.renew()
        outbox.forget(now)
        await self._save(outbox)
        if outbox.owed and time.monotonic() >= self._not_before and await self._send(outbox, now):
            del outbox.owed[0]
            await self._save(outbox)
            return True
        return False

    async def _save(self, outbox: Outbox) -> None:
        if (note := seal(outbox)) != self._saved:
            await self._host.remember(self._note, note)
            self._saved = note

    async def _send(self, outbox: Outbox, now: float) -> bool:
        """Whether the first message owed is done with. Errors are logged without the URL."""
        body = msgspec.json.encode(self._to.body(outbox.owed[0], now))
        asked_s = 0.0
        try:
            async with self._session.post(
                self._to.url,
                data=body,
                headers={"Content-Type": "application/json"},
                allow_redirects=False,
            ) as reply:
                problem = None if reply.status < 300 else f"status {reply.status}"
                done = reply.status < 500 and reply.status not in (408, 429)
                asked_s = min(retry_after_s(reply.headers, time.time()), LONGEST_RETRY_AFTER_S)
        except (aiohttp.ClientError, TimeoutError) as error:
            problem, done = type(error).__name__, False

        self._failures = 0 if done else self._failures + 1
        backoff_s = 0 if done else min(2 ** (self._failures - 1), LONGEST_PAUSE_S)
        self._not_before = time.monotonic() + max(self._to.pause_s, backoff_s, asked_s)
        if problem:
            outcome = "check its URL" if done else "it will be tried again"
            log.error("%s did not take an alert (%s); %s", self._to.name, problem, outcome)
        return done

"""Warming inside `run` and `worker`."""

from contextlib import suppress

import msgspec

from pagecast.errors import PagecastError
from pagecast.host import Host
from pagecast.settings import Settings
from pagecast.support.service import Service
from pagecast.warming.fetcher import fetcher
from pagecast.warming.record_filter import RecordFilter
from pagecast.warming.warmer import Warmer

LEAD_EVERY_S = 2
REFILL = "refill"  # the note in which any worker leaves the time of a request for one


class Warming(Service):
    """Does nothing without a target."""

    def __init__(self, host: Host, settings: Settings) -> None:
        super().__init__()
        self.config = settings.warming
        if self.config.target is not None and "warm" not in settings.forecast.emit:
            raise PagecastError("warming.target is set, but no warm records are emitted; add them")
        self._host, self._wanted = host, RecordFilter(settings)
        self._leading, self._stored = False, b""
        self._refilled_at = host.now()

    async def on_start(self) -> None:
        if self.config.target is not None:
            fetch = await self.add_async_context(fetcher(self.config))
            self._warmer = Warmer(self.config, fetch, self._host.now)
            self._leading = await self._host.leads("warming")
            self.add_future(self._listen())
            self.add_future(self._warmer.run())

    async def _listen(self) -> None:
        async for records in self._host.subscribe():
            for record in self._wanted.current(records, self._host.now()):
                if self._leading:
                    self._warmer.offer(record)

    @Service.timer(LEAD_EVERY_S, exec_first=True)
    async def _lead(self) -> None:
        """Keep the lead, take up a request for a refill, and store the report for the API."""
        if self.config.target is None:
            return
        report, self._leading = self._warmer.report, await self._host.leads("warming")
        if report.verdict == "waiting":
            report.detail = self._wanted.complaint or "No page has been due yet."
        with suppress(PagecastError):  # the store is away: try again next time
            asked_at = float(await self._host.recall(REFILL) or 0)
            if asked_at > self._refilled_at:
                self._refilled_at = asked_at
                self._warmer.refill(asked_at)
        if not self._leading:
            self._warmer.drop()
        elif msgspec.json.encode(report) != self._stored:
            report.updated_at = self._host.now()
            note = msgspec.json.encode(report)
            with suppress(PagecastError):
                await self._host.remember("warming", note)
                self._stored = note

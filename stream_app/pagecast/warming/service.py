"""Warming inside `run` and `worker`."""

import asyncio
from contextlib import suppress

import msgspec

from pagecast.errors import PagecastError
from pagecast.host import Host
from pagecast.warming.record_filter import RecordFilter

LEAD_EVERY_S = 2


async def serve(host: Host) -> None:
    """Returns at once without a target; otherwise runs until it is cancelled."""
    settings = host.settings.warming
    if settings.target is None:
        return
    if "warm" not in host.settings.forecast.emit:
        raise PagecastError("warming.target is set, but no warm records are emitted; add them")
    from pagecast.warming.fetcher import fetcher
    from pagecast.warming.warmer import Warmer

    wanted, leading = RecordFilter(host.settings), await host.leads("warming")

    async def listen() -> None:
        async for records in host.subscribe():
            for record in wanted.current(records, host.now()):
                if leading:
                    warmer.offer(record)

    async with fetcher(settings) as fetch, asyncio.TaskGroup() as tasks:
        warmer = Warmer(settings, fetch, host.now)
        tasks.create_task(listen())
        tasks.create_task(warmer.run())
        report, stored = warmer.report, None
        while True:
            if report.verdict == "waiting":
                report.detail = wanted.complaint or "No page has been due yet."
            if not leading:
                warmer.drop()
            elif msgspec.json.encode(report) != stored:
                report.updated_at = host.now()
                note = msgspec.json.encode(report)
                with suppress(PagecastError):  # the store is away: try again next time
                    await host.remember("warming", note)
                    stored = note
            await asyncio.sleep(LEAD_EVERY_S)
            leading = await host.leads("warming")

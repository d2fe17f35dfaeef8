"""Warming as a process of its own."""

import time
from collections.abc import AsyncIterator, Callable

from pagecast.records import Record
from pagecast.settings import Settings
from pagecast.support.stopping import until_stopped
from pagecast.warming.fetcher import fetcher
from pagecast.warming.record_filter import RecordFilter
from pagecast.warming.report import Report
from pagecast.warming.warmer import Warmer


async def warm_from(
    source: AsyncIterator[list[Record]], settings: Settings, show: Callable[[str], None]
) -> Report:
    """Until the source ends and its last record is served, or until SIGINT or SIGTERM."""
    wanted = RecordFilter(settings)

    async def listen() -> None:
        async for records in source:
            for record in wanted.current(records, time.time()):
                warmer.offer(record)
        warmer.finish()

    async with fetcher(settings.warming) as fetch:
        warmer = Warmer(settings.warming, fetch, show=show)
        await until_stopped(listen(), warmer.run())
    report = warmer.report
    report.updated_at, report.detail = time.time(), wanted.complaint or report.detail
    return report

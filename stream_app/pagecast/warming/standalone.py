"""Warming as a process of its own."""

import asyncio
import signal
import time
from collections.abc import AsyncIterator, Callable

from pagecast.records import Record
from pagecast.settings import Settings
from pagecast.warming.fetcher import fetcher
from pagecast.warming.report import Report
from pagecast.warming.sieve import Sieve
from pagecast.warming.warmer import Warmer


async def warm_from(
    source: AsyncIterator[list[Record]], settings: Settings, show: Callable[[str], None]
) -> Report:
    """Until the source ends and its last record is served, or until SIGINT or SIGTERM."""
    sieve = Sieve(settings)

    async def listen() -> None:
        async for records in source:
            for record in sieve.current(records, time.time()):
                warmer.offer(record)
        warmer.finish()

    async with fetcher(settings.warming) as fetch:
        warmer = Warmer(settings.warming, fetch, show=show)
        tasks = [asyncio.create_task(listen()), asyncio.create_task(warmer.run())]
        both = asyncio.gather(*tasks)
        for number in signal.SIGINT, signal.SIGTERM:
            asyncio.get_running_loop().add_signal_handler(number, both.cancel)
        try:
            await both
        except asyncio.CancelledError:
            pass
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
    report = warmer.report
    report.updated_at, report.detail = time.time(), sieve.complaint or report.detail
    return report

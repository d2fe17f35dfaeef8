"""`pagecast warm --now`: fetch the likeliest pages once, as after a purge or a deploy."""

import asyncio
from collections.abc import AsyncIterator, Callable
from functools import cache, partial
from math import inf

from msgspec.structs import replace

from pagecast.engine.outputs.url_policy import fetchable
from pagecast.errors import PagecastError
from pagecast.records import Record
from pagecast.settings import Settings
from pagecast.support.stopping import until_stopped
from pagecast.warming.budget import ADVANCE
from pagecast.warming.chooser import PageRates
from pagecast.warming.fetcher import fetcher
from pagecast.warming.record_filter import RecordFilter
from pagecast.warming.report import Report
from pagecast.warming.warmer import Warmer

BUDGETED_S = 300  # the visitors' renders that pay for a refill; or those of a longer lifetime
FEWEST_TRIED = 3  # pages, before a refill that does not work is given up


def allowance(rates: list[float], lifetime_s: float, origin_share: float) -> float:
    """The renders that may be added. A page is rendered once in its lifetime plus one wait."""
    renders_per_s = sum(per_s / (1 + per_s * lifetime_s) for per_s in rates)
    return max(origin_share * renders_per_s * max(lifetime_s, BUDGETED_S), ADVANCE)


async def refill_from(
    source: AsyncIterator[list[Record]], settings: Settings, show: Callable[[str], None]
) -> Report:
    """Acts on the source's last records, however old. It cannot watch visitors, so it expects."""
    wanted, forecasts, latest = RecordFilter(settings, any_age=True), PageRates(), None
    async for records in source:
        for latest in wanted.current(records, inf):
            forecasts.take(latest)
    config, rates = settings.warming, forecasts.rates
    ranked = list(filter(fetchable(config), rates))
    if latest is None or not ranked:
        raise PagecastError(f"there is no page to warm. {wanted.complaint}".removesuffix(". "))
    pages, added = iter(ranked), 0.0
    allowed = cache(partial(allowance, [*rates.values()], origin_share=config.origin_budget))

    async def work() -> None:
        nonlocal added
        for page in pages:
            report = warmer.report
            lifetime_s = report.lifetime_s
            cost = 1 / (1 + rates[page] * lifetime_s)  # a visitor may have been about to cause it
            failing = (
                report.verdict == "not_working" and sum(report.requests.values()) >= FEWEST_TRIED
            )
            if failing or added + cost > allowed(lifetime_s):
                return
            added += cost
            if await warmer.warm_now(page) == "already_cached":
                added -= cost

    async def run() -> None:
        await asyncio.gather(*(work() for _ in range(config.concurrency)))

    async with fetcher(config) as fetch:
        warmer = Warmer(config, fetch, show=show)
        warmer.offer(replace(latest, views=None))
        await until_stopped(run())
    return warmer.report

"""Requests by the minute, from range queries to Prometheus or to a server with its API."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator
from math import isfinite

import aiohttp
import msgspec

from pagecast.errors import PagecastError
from pagecast.events import Batch
from pagecast.ingest.formats.native import TrafficEvent
from pagecast.ingest.parsed import MAX_COUNT
from pagecast.ingest.records import read_records
from pagecast.settings import Settings
from pagecast.settings.prometheus import PrometheusSettings
from pagecast_models.core.units import DAY_S, WINDOW_S

RANGE_S = DAY_S // 4  # of one query; a server limits how many samples a query may load
MAX_ANSWER_BYTES = 64 * 2**20
TIMEOUT_S = 120  # Prometheus's own default


class _Series(msgspec.Struct):
    metric: dict[str, str]
    values: list[tuple[float, str]] = []


class _Data(msgspec.Struct):
    result: list[_Series] = []


class _Answer(msgspec.Struct):
    status: str
    error: str = ""
    data: _Data | None = None


def complete_until(now: float, settings: PrometheusSettings) -> int:
    """The end of the last minute whose scrapes are all stored."""
    return int(now - settings.delay_s) // WINDOW_S * WINDOW_S


def history_start(now: float, settings: PrometheusSettings) -> int:
    return complete_until(now, settings) - settings.history_days * DAY_S


async def read_range(start: int, end: int, settings: PrometheusSettings) -> list[bytes]:
    """Native traffic events for the minutes from `start` to `end`, in order.

    Each has a position, so that a minute which is read twice counts once.
    """
    requests = await _counts(settings.query, start, end, settings)
    errors = await _counts(settings.errors_query, start, end, settings)
    events = []
    for (minute_end, site), count in sorted(requests.items()):
        failed = min(errors.get((minute_end, site), 0), count)
        last = minute_end // WINDOW_S * 2 * MAX_COUNT  # a count takes as many positions
        for status, part, position in (200, count - failed, last - MAX_COUNT), (500, failed, last):
            if part or status == 200:
                event = TrafficEvent(minute_end - 1.0, part, site=site, status=status)
                event.shipper, event.shipper_position = f"prometheus#{site}", position
                events.append(msgspec.json.encode(event))
    return events


def read_history(
    now: float, settings: Settings, progress: Callable[[float, float], None]
) -> Iterator[Batch]:
    """All of `history_days`. Raises `PagecastError` if the query finds nothing."""
    source, found = settings.prometheus, False
    first, end = history_start(now, source), complete_until(now, source)
    for start in range(first, end, RANGE_S):
        progress(start - first, end - first)
        if lines := asyncio.run(read_range(start, min(start + RANGE_S, end), source)):
            found = True
            yield read_records(lines, settings)[0]
    if not found:
        raise PagecastError(f"prometheus.query found nothing in {source.history_days} days")


async def _counts(
    query: str, start: int, end: int, settings: PrometheusSettings
) -> dict[tuple[int, str], int]:
    """By the end of the minute and the site. Series of one site are added up."""
    rates: dict[tuple[int, str], float] = defaultdict(float)
    for series in await _ask(query, start + WINDOW_S, end, settings) if query else ():
        if series.metric.get("__name__", "").endswith(("_total", "_count")):
            raise PagecastError("a query must give requests a second; wrap its counter in rate()")
        site = series.metric.get(settings.site_label, "")
        for time, text in series.values:
            if isfinite(rate := float(text)):
                rates[round(time), site] += max(rate, 0)
    return {key: min(round(rate * WINDOW_S), MAX_COUNT) for key, rate in rates.items()}


async def _ask(query: str, first: int, last: int, settings: PrometheusSettings) -> list[_Series]:
    assert settings.url
    url = f"{str(settings.url.get_secret_value()).rstrip('/')}/api/v1/query_range"
    form = {"query": query, "start": first, "end": last, "step": WINDOW_S}
    token = settings.token and {"Authorization": f"Bearer {settings.token.get_secret_value()}"}
    body = bytearray()
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(TIMEOUT_S)) as session,
            session.post(url, data=form, headers=token or {}, allow_redirects=False) as response,
        ):
            async for piece in response.content.iter_any():
                body += piece
                if len(body) > MAX_ANSWER_BYTES:
                    raise PagecastError("Prometheus gave too many series; add them up with sum()")
        answer = msgspec.json.decode(body, type=_Answer)
    except (aiohttp.ClientError, TimeoutError) as error:  # its text may hold the password
        raise PagecastError(f"Prometheus cannot be reached ({type(error).__name__})") from None
    except msgspec.DecodeError:
        raise PagecastError(
            f"prometheus.url answered {response.status}, and not as the query API does"
        ) from None
    if answer.status != "success" or answer.data is None:
        raise PagecastError(f"Prometheus refused the query: {answer.error}")
    return answer.data.result

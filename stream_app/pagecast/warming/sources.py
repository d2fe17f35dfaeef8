"""Where `pagecast warm` gets records, besides the output topic: JSON Lines, or a running server."""

import asyncio
import logging
import sys
import threading
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from pathlib import Path

import aiohttp
import msgspec

from pagecast.errors import PagecastError
from pagecast.records import Record, Warm

log = logging.getLogger(__name__)

MAX_RECORD_BYTES = 16 * 2**20
RECONNECT_S = 3
SILENCE_S = 60  # the server pings every 15 s
NO_SERVER = (
    "--from: no pagecast answers there; give the address of `pagecast run`, "
    "as in http://127.0.0.1:8642"
)


class _Typed(msgspec.Struct):
    type: str


def parse(line: bytes) -> list[Record]:
    """The line's record, if it is a warm one. Raises `ValueError` if it is no record."""
    if not line.strip() or msgspec.json.decode(line, type=_Typed).type != "warm":
        return []
    return [msgspec.json.decode(line, type=Warm)]


def _read(path: Path) -> Iterator[list[Record]]:
    standard = str(path) == "-"
    # Not sys.stdin.buffer, whose lock would hold up the interpreter's exit.
    with open(sys.stdin.fileno() if standard else path, "rb", closefd=not standard) as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_RECORD_BYTES), b""), 1):
            try:
                if records := parse(line):
                    yield records
            except (ValueError, msgspec.DecodeError, RecursionError) as error:
                if number == 1:
                    message = f"{path}: this is not JSON Lines of records: {error}"
                    raise PagecastError(message) from None
                log.warning("%s, line %d is no record: %s", path, number, error)


async def from_file(path: Path) -> AsyncIterator[list[Record]]:
    """`-` is standard input. A bad line is reported and passed over."""
    loop = asyncio.get_running_loop()
    queue: asyncio.Queue[list[Record] | Exception] = asyncio.Queue(16)

    def hand_over(item: list[Record] | Exception) -> None:
        asyncio.run_coroutine_threadsafe(queue.put(item), loop).result()

    def read() -> None:
        with suppress(RuntimeError, CancelledError):  # the loop has gone
            try:
                for records in _read(path):
                    hand_over(records)
                hand_over([])
            except (PagecastError, OSError) as error:
                hand_over(error)

    threading.Thread(target=read, daemon=True).start()  # a pipe may block for ever
    while item := await queue.get():
        if isinstance(item, Exception):
            raise item
        yield item


async def first(source: AsyncIterator[list[Record]]) -> AsyncIterator[list[Record]]:
    """The first warm records of a source that has no end."""
    async for records in source:
        if any(isinstance(record, Warm) for record in records):
            yield records
            return


async def every_page(url: str, token: str | None) -> AsyncIterator[list[Record]]:
    """A server's latest records, with all the pages that otherwise take turns."""
    try:
        async with (
            _session(token) as session,
            session.get(f"{url.rstrip('/')}/v1/warm?every=true", allow_redirects=False) as response,
        ):
            _check_admitted(response)
            records = msgspec.json.decode(await response.read(), type=list[Warm])
    except (aiohttp.ClientError, TimeoutError, ValueError, msgspec.DecodeError):
        raise PagecastError(NO_SERVER) from None
    yield [*records]


def _session(token: str | None) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        headers={"Authorization": f"Bearer {token}"} if token else {},
        timeout=aiohttp.ClientTimeout(sock_connect=10, sock_read=SILENCE_S),
        read_bufsize=MAX_RECORD_BYTES,
    )


def _check_admitted(response: aiohttp.ClientResponse) -> None:
    if response.status in (401, 403):
        raise PagecastError("--from: the server refuses; set its web.token")


async def from_server(url: str, token: str | None) -> AsyncIterator[list[Record]]:
    """Its event stream. A server that answered once is waited for when it goes away."""
    stream, connected = f"{url.rstrip('/')}/v1/stream?types=warm", False
    async with _session(token) as session:
        while True:
            try:
                async with session.get(stream, allow_redirects=False) as response:
                    _check_admitted(response)
                    if response.status == 200 and response.content_type == "text/event-stream":
                        connected = True
                        log.info("Following the server's warm records.")
                        async for line in response.content:
                            if line.startswith(b"data:"):
                                yield parse(line.removeprefix(b"data:"))
            except (aiohttp.ClientError, TimeoutError, ValueError, msgspec.DecodeError):
                pass
            if not connected:
                raise PagecastError(NO_SERVER)
            log.warning("Lost the server; trying again in %d s.", RECONNECT_S)
            await asyncio.sleep(RECONNECT_S)

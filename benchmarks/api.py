"""How quickly /v1/next answers while events flow.

A real `pagecast run` follows a simulated nginx log, with a dashboard and Prometheus reading it
too. The load is open: each request is timed from when it was due, so a stall counts against
every request that it delays.
"""

import asyncio
import json
import time
from collections import deque
from collections.abc import Awaitable, Callable
from datetime import datetime
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

from benchmarks.live import Served, serving
from benchmarks.measure import cpu_s, medians, table
from pagecast.demo.simulate import NewsSite, combined_log
from pagecast.events import Kind

RATE = 500  # requests a second
ROUND_S = 62  # so that each holds a refresh
HISTORY_S = 900
WARM_UP_S = 3
PATIENCE_S = 600

Act = Callable[[], Awaitable[object]]


class Client:
    """Keep-alive GETs, as cheap as can be. It opens a connection whenever none is free."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._free: deque[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = deque()

    async def get(self, target: str) -> bytes:
        reader, writer = (
            self._free.popleft()
            if self._free
            else await asyncio.open_connection("127.0.0.1", self._port)
        )
        writer.write(f"GET {target} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        self._free.append((reader, writer))
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"{target}: {body.decode()}")
        return body

    async def progress(self) -> tuple[int, float]:
        """The lines read, and the time that the published model has reached."""
        status = json.loads(await self.get("/v1/status"))
        feeds = [site["requests"] for site in status["sites"] if site["requests"]]
        through = datetime.fromisoformat(feeds[0]["through"]).timestamp() if feeds else 0
        return status["lines"], through


async def every(period_s: float, act: Act) -> None:
    while True:
        await asyncio.gather(act(), asyncio.sleep(period_s))


async def open_load(client: Client, targets: list[str], seconds: float) -> np.ndarray:
    """The latency of each request, in seconds."""
    latencies: list[float] = []

    async def ask(target: str, due: float) -> None:
        assert b'"candidates":[{' in await client.get(target), target
        latencies.append(time.perf_counter() - due)

    began = time.perf_counter()
    async with asyncio.TaskGroup() as group:
        for number in range(int(RATE * seconds)):
            due = began + number / RATE
            await asyncio.sleep(due - time.perf_counter())
            group.create_task(ask(targets[number % len(targets)], due))
    return np.array(latencies)


async def one_round(client: Client, pid: int, targets: list[str]) -> list[float]:
    (lines, through), before_s = await client.progress(), cpu_s(pid)
    latency_ms = 1000 * await open_load(client, targets, ROUND_S)
    (lines_after, through_after), spent_s = await client.progress(), cpu_s(pid) - before_s
    assert through_after > through and lines_after > lines, "no forecast was refreshed"
    cpu_ms, lines_per_s = 1000 * spent_s / len(latency_ms), (lines_after - lines) / ROUND_S
    return [lines_per_s, cpu_ms, *np.percentile(latency_ms, [50, 99, 99.9, 100])]


async def measure(server: Served, write: Act, targets: list[str], runs: int) -> list[float]:
    client = Client(server.port)
    others = [asyncio.create_task(every(0.1, write))]
    async with asyncio.timeout(PATIENCE_S):
        while time.time() - (await client.progress())[1] > 90:
            await asyncio.sleep(1)
    others += [
        asyncio.create_task(every(1, client.progress)),
        asyncio.create_task(every(15, lambda: client.get("/v1/overview"))),
        asyncio.create_task(every(15, lambda: client.get("/metrics"))),
    ]
    await open_load(client, targets, WARM_UP_S)
    rounds = [await one_round(client, server.pid, targets) for _ in range(runs)]
    for task in others:
        if not task.cancel():
            task.result()  # it failed: say how
    return medians(rounds)


def run(folder: Path, runs: int) -> None:
    now = int(time.time())
    site = NewsSite(now - HISTORY_S, sessions_per_minute=3000, uploads_per_hour=200)
    past = site.until(now)
    # Drawn beforehand, so that simulating never delays the load.
    future = site.until(now + PATIENCE_S + runs * ROUND_S)
    paths = np.random.default_rng(0).choice(past.page[past.kind == Kind.VIEW], (10_000, 3))
    targets = [
        "/v1/next?" + urlencode({"page": page, "previous": previous, "waited_s": number % 60}, True)
        for number, (page, *previous) in enumerate(paths.tolist())
    ]

    async def write() -> None:
        nonlocal future
        due = int(np.searchsorted(future.time, time.time()))
        # The simulation stamps whole seconds: spread each second's lines over it.
        due = min(due, max(due // 4, 100))
        log.writelines(combined_log(future[:due]))
        log.flush()
        future = future[due:]

    with (folder / "access.log").open("w") as log:
        log.writelines(combined_log(past))
        log.flush()
        with serving(log.name) as server:
            row = asyncio.run(measure(server, write, targets, runs))
    columns = "Log lines a second", "All CPU, ms a request", "Median ms", "p99", "p99.9", "Longest"
    table(f"`/v1/next` at {RATE} requests a second", columns, [row])

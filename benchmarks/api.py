"""How quickly /v1/next answers while events flow: python benchmarks/api.py

A real `pagecast run` follows a simulated nginx log, with a dashboard and Prometheus reading it
too. The load is open: each request is timed from when it was due, so a stall counts against
every request that it delays.
"""

import argparse
import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

from pagecast.events import Kind
from pagecast.simulate import NewsSite, combined_log

HISTORY_S = 900
WARM_UP_S = 3
PATIENCE_S = 600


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

    async def cpu_s(self) -> float:
        """The CPU time that the server has used, where it can tell."""
        used = re.search(rb"^process_cpu_seconds_total (.+)", await self.get("/metrics"), re.M)
        return float(used[1]) if used else np.nan


async def every(period_s: float, act: Callable[[], Awaitable[object]]) -> None:
    while True:
        await asyncio.gather(act(), asyncio.sleep(period_s))


async def open_load(client: Client, targets: list[str], rate: float, seconds: float) -> np.ndarray:
    """The latency of each request, in seconds."""
    latencies: list[float] = []

    async def ask(target: str, due: float) -> None:
        await client.get(target)
        latencies.append(time.perf_counter() - due)

    began = time.perf_counter()
    async with asyncio.TaskGroup() as group:
        for number in range(int(rate * seconds)):
            due = began + number / rate
            await asyncio.sleep(due - time.perf_counter())
            group.create_task(ask(targets[number % len(targets)], due))
    return np.array(latencies)


async def measure(
    client: Client,
    write: Callable[[], Awaitable[None]],
    targets: list[str],
    rate: int,
    seconds: int,
) -> dict[str, float]:
    others = [asyncio.create_task(every(0.1, write))]
    async with asyncio.timeout(PATIENCE_S):
        through = 0.0
        while time.time() - through > 90:
            await asyncio.sleep(1)
            with suppress(ConnectionError):
                _, through = await client.progress()
    others += [
        asyncio.create_task(every(1, client.progress)),
        asyncio.create_task(every(15, lambda: client.get("/v1/overview"))),
        asyncio.create_task(every(15, lambda: client.get("/metrics"))),
    ]
    await open_load(client, targets, rate, WARM_UP_S)
    lines, through = await client.progress()
    cpu_s, began = await client.cpu_s(), time.perf_counter()
    latency_ms = 1000 * await open_load(client, targets, rate, seconds)
    lines_after, through_after = await client.progress()
    cpu_s, elapsed_s = await client.cpu_s() - cpu_s, time.perf_counter() - began
    for task in others:
        if not task.cancel():
            task.result()  # it failed: say how
    return {
        "requests": len(latency_ms),
        "requests_per_s": rate,
        "log_lines_per_s": round((lines_after - lines) / elapsed_s),
        "forecast_refreshes": int(through_after // 60 - through // 60),
        **{f"p{p}_ms": round(np.percentile(latency_ms, p), 2) for p in (50, 99, 99.9)},
        "max_ms": round(latency_ms.max(), 2),
        "server_cores": round(cpu_s / elapsed_s, 2),
        "load_average": round(os.getloadavg()[0], 1),
    }


def run(folder: Path, runs: int) -> None:
    main([])


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=500, help="requests a second")
    parser.add_argument("--seconds", type=int, default=120)
    parser.add_argument("--sessions", type=int, default=3000, help="new sessions a minute")
    options = parser.parse_args(arguments)

    now = int(time.time())
    site = NewsSite(now - HISTORY_S, sessions_per_minute=options.sessions, uploads_per_hour=200)
    past = site.until(now)
    # Drawn beforehand, so that simulating never delays the load.
    future = site.until(now + PATIENCE_S + options.seconds)
    pages = past.page[past.kind == Kind.VIEW]
    paths = np.random.default_rng(0).choice(pages, (10_000, 3)).tolist()
    targets = [
        "/v1/next?" + urlencode({"page": page, "previous": previous, "waited_s": number % 60}, True)
        for number, (page, *previous) in enumerate(paths)
    ]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    with tempfile.TemporaryDirectory() as folder, Path(folder, "access.log").open("w") as log:
        log.writelines(combined_log(past))
        log.flush()

        async def write() -> None:
            nonlocal future
            due = int(np.searchsorted(future.time, time.time()))
            # The simulation stamps whole seconds: spread each second's lines over it.
            due = min(due, max(due // 4, 100))
            log.writelines(combined_log(future[:due]))
            log.flush()
            future = future[due:]

        command = [sys.executable, "-m", "pagecast", "run", log.name, "--port", str(port)]
        with subprocess.Popen(command, cwd=folder) as server:
            try:
                work = measure(Client(port), write, targets, options.rate, options.seconds)
                result = asyncio.run(work)
            finally:
                server.terminate()
    print(json.dumps({"pages": len(set(pages)), **result}, indent=2))


if __name__ == "__main__":
    main()

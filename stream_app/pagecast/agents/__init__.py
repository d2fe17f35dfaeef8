"""The Faust agents, one a stage. Embedded and cluster mode differ only in what feeds them."""

import asyncio
import ctypes
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import faust

from pagecast.engine.stages import STAGES
from pagecast.state.journal import Durable

T = TypeVar("T")

QUEUED_JOBS = 4  # for each agent; `apply` waits for room
# glibc keeps what a heavy job has freed, and a large snapshot would come on top of that.
HEAVY_S, LARGE_BYTES = 0.05, 32 * 2**20
_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None)


@dataclass
class _Job:
    unit: Durable[Any]
    messages: Sequence[Any]
    packed: Sequence[bytes]
    outputs: asyncio.Future[list[Any]]


class Agents:
    """Jobs are whole batches. They run on one thread, so the event loop stays responsive."""

    def __init__(self, app: faust.App, thread: ThreadPoolExecutor) -> None:
        self._thread, self._large = thread, False
        self._channels = {stage.name: app.channel(maxsize=QUEUED_JOBS) for stage in STAGES}
        for name, channel in self._channels.items():
            app.agent(channel, name=name)(self._work)

    async def apply(
        self, unit: Durable[Any], messages: Sequence[Any], packed: Sequence[bytes] = ()
    ) -> list[Any]:
        """Have the unit's agent handle `messages`. Raises what the unit raised."""
        self._large |= unit.size > LARGE_BYTES
        job = _Job(unit, messages, packed, asyncio.get_running_loop().create_future())
        await self._channels[unit.stage.name].put(job)  # type: ignore[arg-type]
        return await job.outputs

    async def between_jobs(self, function: Callable[..., T], *arguments: Any) -> T:
        """Call a function that reads units, on the thread that changes them."""

        def call() -> T:
            started = time.thread_time()
            result = function(*arguments)
            if _TRIM and self._large and time.thread_time() - started > HEAVY_S:
                _TRIM(0)
            return result

        return await asyncio.get_running_loop().run_in_executor(self._thread, call)

    async def _work(self, jobs: faust.StreamT[_Job]) -> None:
        async for job in jobs:
            try:
                outputs = await self.between_jobs(job.unit.apply, job.messages, job.packed)
            except Exception as error:
                if not job.outputs.done():
                    job.outputs.set_exception(error)
            else:
                if not job.outputs.done():
                    job.outputs.set_result(outputs)


@asynccontextmanager
async def running() -> AsyncIterator[Agents]:
    """Start a Faust app that has no consumer and no web server of its own."""
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1, "engine") as thread:
        app = faust.App(
            "pagecast", datadir=folder, web_enabled=False, loop=asyncio.get_running_loop()
        )
        app.boot_strategy.enable_kafka = False
        agents = Agents(app, thread)
        await app.start()
        app.flow_control.resume()  # Faust waits for a Kafka assignment otherwise
        try:
            yield agents
        finally:
            await app.stop()

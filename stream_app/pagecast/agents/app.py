"""Faust, set up for a program that keeps its own state and serves its own HTTP."""

import asyncio
import ctypes
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import faust
from faust.tables import TableManager
from mode import CrashingSupervisor

from pagecast.state.journal import Durable
from pagecast.support.service import Service

T = TypeVar("T")

# glibc keeps what a heavy job has freed, and a large snapshot would come on top of that.
HEAVY_S, LARGE_BYTES = 0.05, 32 * 2**20
_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None)


class _NoTables(TableManager):
    logger = Service.logger

    async def on_start(self) -> None:
        """There is nothing to recover."""

    async def wait_until_tables_registered(self) -> None:
        """Nor to wait for."""


class App(faust.App):
    """An error in an agent stops the app. Faust's default is to skip that batch and go on."""

    logger = Service.logger

    def __init__(self, name: str) -> None:
        super().__init__(
            name,
            loop=asyncio.get_running_loop(),
            agent_supervisor=CrashingSupervisor,
            TableManager=_NoTables,
            topic_disable_leader=True,
            web_enabled=False,
        )

    async def on_first_start(self) -> None:
        """Make no folder for tables."""

    async def on_started(self) -> None:
        self.flow_control.resume()  # Faust leaves this to the tables' recovery


class EngineThread:
    """All engine state is read and changed on one thread, so the event loop stays responsive."""

    def __init__(self) -> None:
        self._thread, self._large = ThreadPoolExecutor(1, "engine"), False

    async def apply(
        self, state: Durable[Any], messages: Sequence[Any], packed: Sequence[bytes] = ()
    ) -> list[Any]:
        """Handle a batch of messages, and return their outputs."""
        self._large |= state.size > LARGE_BYTES
        return await self.call(state.apply, messages, packed)

    async def call(self, function: Callable[..., T], *arguments: Any) -> T:
        def call() -> T:
            started = time.thread_time()
            result = function(*arguments)
            if _TRIM and self._large and time.thread_time() - started > HEAVY_S:
                _TRIM(0)
            return result

        return await asyncio.get_running_loop().run_in_executor(self._thread, call)

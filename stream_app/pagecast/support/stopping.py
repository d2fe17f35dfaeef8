"""Run tasks until a signal or an error stops them."""

import asyncio
import signal
from collections.abc import Coroutine
from typing import Any


async def until_stopped(*work: Coroutine[Any, Any, None]) -> None:
    """Returns when all is done, or cancelled by SIGINT or SIGTERM. Raises the first error."""
    loop = asyncio.get_running_loop()
    tasks = [loop.create_task(coroutine) for coroutine in work]

    def stop() -> None:
        for task in tasks:
            if not task.cancelling():
                task.cancel()

    def on_signal(number: int) -> None:
        loop.remove_signal_handler(number)
        signal.signal(number, signal.SIG_DFL)  # a second one ends it at once, which is safe too
        stop()

    for number in signal.SIGINT, signal.SIGTERM:
        loop.add_signal_handler(number, on_signal, number)
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
    finally:
        stop()
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    for outcome in outcomes:
        while isinstance(outcome, ExceptionGroup):
            outcome = outcome.exceptions[0]
        if isinstance(outcome, Exception):
            raise outcome

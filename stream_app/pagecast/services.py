"""Run a driver beside its side services until a signal or an error stops them."""

import asyncio
import gc
import signal
import socket
from collections.abc import Coroutine
from typing import Any

from pagecast.host import Host
from pagecast.settings import Settings

DEFAULT_PORT = 8642


def with_web_port(settings: Settings) -> Settings:
    """If no port was chosen: the default one, or any other if that is taken."""
    if settings.web.port is not None:
        return settings
    try:
        socket.create_server(("127.0.0.1", port := DEFAULT_PORT)).close()
    except OSError:
        port = 0
    return settings.model_copy(update={"web": settings.web.model_copy(update={"port": port})})


async def run_with_services(host: Host, *drivers: Coroutine[Any, Any, None]) -> None:
    """Returns after SIGINT or SIGTERM, which cancel every task. Raises the first error."""
    from pagecast.alerts.notifier import notify
    from pagecast.warming.service import serve as warm

    work = [*drivers, notify(host), warm(host)]
    if host.settings.web.port is not None:
        from pagecast.web.server import serve

        work.insert(0, serve(host))

    gc.freeze()  # or each full collection would walk all the imports, and stall the API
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
        if isinstance(outcome, Exception):
            raise outcome

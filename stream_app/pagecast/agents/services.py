"""Run a driver beside its side services until a signal or an error stops them."""

import gc
import socket
from collections.abc import Coroutine
from typing import Any

from pagecast.host import Host
from pagecast.settings import Settings, changed
from pagecast.support.stopping import until_stopped

DEFAULT_PORT = 8642


def with_web_port(settings: Settings) -> Settings:
    """If no port was chosen: the default one, or any other if that is taken."""
    if settings.web.port is not None:
        return settings
    try:
        socket.create_server(("127.0.0.1", port := DEFAULT_PORT)).close()
    except OSError:
        port = 0
    return changed(settings, "web", port=port)


async def run_with_services(host: Host, *drivers: Coroutine[Any, Any, None]) -> None:
    """Returns after SIGINT or SIGTERM. Raises the first error."""
    from pagecast.alerts.notifier import notify
    from pagecast.warming.service import serve as warm

    work = [*drivers, notify(host), warm(host)]
    if host.settings.web.port is not None:
        from pagecast.web.server import serve

        work.insert(0, serve(host))

    gc.freeze()  # or each full collection would walk all the imports, and stall the API
    await until_stopped(*work)

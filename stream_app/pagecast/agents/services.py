"""Run a driver beside its side services until a signal or an error stops them."""

import gc
import socket

from pagecast.alerts.notifier import notify
from pagecast.host import Host
from pagecast.settings import Settings, changed
from pagecast.support.service import Service
from pagecast.support.stopping import until_stopped
from pagecast.warming.service import serve as warm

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


class Program(Service):
    """The root of the tree of services."""

    def __init__(self, host: Host, *drivers: Service) -> None:
        super().__init__()
        self._host = host
        for driver in drivers:
            self.add_dependency(driver)

    async def on_start(self) -> None:
        if self._host.settings.web.port is not None:
            from pagecast.web.server import serve

            self.add_future(serve(self._host))
        self.add_future(notify(self._host))
        self.add_future(warm(self._host))
        gc.freeze()  # or each full collection would walk all the imports, and stall the API


async def run_with_services(host: Host, *drivers: Service) -> None:
    """Returns after SIGINT or SIGTERM. Raises the first error."""
    await until_stopped(Program(host, *drivers).run())

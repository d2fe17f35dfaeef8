"""Run a driver beside its side services until a signal or an error stops them."""

import gc
import logging
import signal
import socket
from asyncio import Event

from pagecast.agents.planned import PostedEvents
from pagecast.agents.prometheus import Prometheus
from pagecast.alerts.notifier import Notifier
from pagecast.errors import PagecastError
from pagecast.host import Host, Reload
from pagecast.settings import Settings, changed
from pagecast.support.service import Service
from pagecast.support.stopping import until_stopped
from pagecast.warming.service import Warming

log = logging.getLogger(__name__)

DEFAULT_PORT = 8642
RELOADED = "alerts", "warming"  # the tables of settings that SIGHUP reads again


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
    """The root of the tree of services: the web server, the drivers, the notifier and warming."""

    def __init__(self, host: Host, drivers: tuple[Service, ...], reload: Reload | None) -> None:
        super().__init__()
        self._host, self._reload, self._hangup = host, reload, Event()
        self._configured = self._side_services(host.settings)
        for service in PostedEvents(host), *drivers, Prometheus(host), *self._configured:
            self.add_dependency(service)

    async def on_start(self) -> None:
        if self._host.settings.web.port is not None:
            from pagecast.web.server import serve

            self.add_future(serve(self._host))
        gc.freeze()  # or each full collection would walk all the imports, and stall the API

    async def on_started(self) -> None:
        if self._reload:
            self.add_future(self._follow_settings(self._reload))
            self.loop.add_signal_handler(signal.SIGHUP, self._hangup.set)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])  # see `flags.configured`

    def _side_services(self, settings: Settings) -> list[Notifier | Warming]:
        """Raises `PagecastError` if they cannot work with these settings."""
        return [Notifier(self._host, settings), Warming(self._host, settings)]

    async def _follow_settings(self, reload: Reload) -> None:
        while not await self.wait_for_stopped(self._hangup.wait()):
            self._hangup.clear()
            try:
                tables = {name: table for name, table in reload() if name in RELOADED}
                settings = self._host.settings.model_copy(update=tables)
                services = self._side_services(settings)
            except PagecastError as error:
                log.error("The settings stay as they were: %s", error)
                continue
            self._host.settings = settings
            for at, (old, new) in enumerate(zip(self._configured, services, strict=True)):
                if old.config != new.config:  # a restart would forget its pauses
                    self._configured[at] = new
                    await self.remove_dependency(old)
                    await self.add_runtime_dependency(new)
            log.info("Reloaded the [alerts] and [warming] settings. Others need a restart.")


async def run_with_services(host: Host, *drivers: Service, reload: Reload | None = None) -> None:
    """Returns after SIGINT or SIGTERM. Raises the first error. SIGHUP calls `reload`."""
    await until_stopped(Program(host, drivers, reload).run())

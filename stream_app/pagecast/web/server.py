"""Listen, and serve the app until cancelled."""

import asyncio
import logging
import socket
import sys
from contextlib import AbstractContextManager, nullcontext
from ipaddress import ip_address

import uvicorn

from pagecast.errors import PagecastError
from pagecast.host import Host
from pagecast.settings.web import WebSettings
from pagecast.web.app import create_app
from pagecast.web.context import Context

log = logging.getLogger(__name__)

# A request gives up the GIL at each system call, and then waits this long to get it back from
# a busy engine thread. Python's default of 5 ms would add 20 ms to every answer.
SWITCH_INTERVAL_S = 0.0002


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Signals belong to the program that hosts the server."""
        return nullcontext()


def listen(settings: WebSettings) -> socket.socket:
    """A listening socket. Only loopback addresses are allowed without a token."""
    host, port = settings.host, settings.port or 0
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found)  # IPv4 first
        if settings.token is None and not ip_address(address[0]).is_loopback:
            raise PagecastError(
                f"listening on {host} would show this site's traffic to other machines; "
                "set web.token, or listen on 127.0.0.1"
            )
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise PagecastError(
            f"cannot listen on {host} port {port}: {cause}; choose another --port or web.host"
        ) from error
    # Connections inherit it. Otherwise each body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def serve(host: Host) -> None:
    """Serve until cancelled; do nothing if `web.port` is not set.

    Raises `PagecastError` at once if the address is taken, or is public and has no token.
    """
    if host.settings.web.port is not None:
        with listen(host.settings.web) as listener:
            await serve_on(listener, host)


async def serve_on(listener: socket.socket, host: Host) -> None:
    address, port = listener.getsockname()[:2]
    context = Context(host)
    config = uvicorn.Config(
        create_app(context, loopback=ip_address(address).is_loopback),
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,  # longer than a proxy keeps an idle connection
        timeout_graceful_shutdown=3,
    )
    server = _Server(config)
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    log.info("dashboard at http://%s:%d/", f"[{address}]" if ":" in address else address, port)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        await asyncio.shield(serving)
    finally:
        context.stopping.set()
        server.should_exit = True
        await serving

"""A proxy in front of the tests' Redis that can be pointed elsewhere, or lose some replies."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        self.doomed = False
        with (
            socket.create_connection(("127.0.0.1", self.server.port)) as upstream,
            suppress(OSError),
        ):
            threading.Thread(target=self._replies, args=[upstream], daemon=True).start()
            while data := self.request.recv(1 << 16):
                if b"EVALSHA" in data and b":staged:" in data:
                    self.doomed = self.server.loses(data)
                upstream.sendall(data)

    def _replies(self, upstream):
        with suppress(OSError):
            while (data := upstream.recv(1 << 16)) and not self.doomed:
                self.request.sendall(data)
            self.request.shutdown(socket.SHUT_RDWR)


@contextmanager
def proxy(port, loses=lambda command: False):
    """It listens at `url`, and new connections go to `port`.

    If `loses(command)`, Redis runs that commit and the client is cut off.
    """
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as server:
        server.daemon_threads, server.port, server.loses = True, port, loses
        server.url = f"redis://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

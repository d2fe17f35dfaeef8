"""A proxy in front of the tests' Redis that loses some replies to commits."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        self.doomed = False
        with socket.create_connection(self.server.target) as upstream, suppress(OSError):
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
def lossy_proxy(port, loses):
    """Gives its URL. If `loses(command)`, Redis runs that commit and the client is cut off."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as server:
        server.daemon_threads, server.target, server.loses = True, ("127.0.0.1", port), loses
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"redis://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()

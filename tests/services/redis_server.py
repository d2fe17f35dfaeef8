"""A real Redis."""

import shutil
import time
from contextlib import ExitStack, contextmanager

import redis

from tests.services.server import Missing, Server, free_ports


def program():
    if found := shutil.which("redis-server"):
        return found
    raise Missing("redis-server is not installed: apt install redis-server, or brew install redis")


class Redis(Server):
    def __init__(self, folder, *options):
        super().__init__(folder)
        (self.port,) = free_ports(1)
        self.url = f"redis://127.0.0.1:{self.port}"
        self.command = [program(), "--bind", "127.0.0.1", "--port", str(self.port)]
        self.command += ["--appendonly", "yes", "--save", "", *map(str, options)]

    def ready(self):
        try:
            with redis.Redis("127.0.0.1", self.port, retry=None) as client:
                return client.ping()
        except redis.AuthenticationError:
            return True
        except redis.ConnectionError:
            return False


class Sentinel(Redis):
    """It alone decides that the primary at `port` is dead."""

    def __init__(self, folder, name, port, password):
        super().__init__(folder)
        self.url = f"redis://:{password}@127.0.0.1:{self.port}"
        (self.folder / "sentinel.conf").write_text(
            f"bind 127.0.0.1\nport {self.port}\nrequirepass {password}\n"
            f"sentinel monitor {name} 127.0.0.1 {port} 1\n"
            f"sentinel down-after-milliseconds {name} 2000\n"
            f"sentinel failover-timeout {name} 10000\n"
        )
        self.command = [program(), "sentinel.conf", "--sentinel"]


@contextmanager
def cluster_of(folder, size):
    """The nodes of a Redis Cluster, with equal shares of the slots."""
    options = "--cluster-enabled", "yes", "--cluster-announce-ip", "127.0.0.1", "--cluster-port"
    with ExitStack() as stack:
        buses, nodes, clients = free_ports(size), [], []
        for n, bus in enumerate(buses):
            nodes.append(stack.enter_context(Redis(folder / f"node-{n}", *options, bus)))
            clients.append(stack.enter_context(redis.Redis.from_url(nodes[n].url)))
            slots = range(16384 * n // size, 16384 * (n + 1) // size)
            clients[n].execute_command("CLUSTER ADDSLOTS", *slots)
            clients[n].execute_command("CLUSTER MEET", "127.0.0.1", nodes[0].port, buses[0])
        while any(one.execute_command("CLUSTER INFO")["cluster_state"] != "ok" for one in clients):
            time.sleep(0.1)
        yield nodes

"""A real Redis."""

import shutil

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

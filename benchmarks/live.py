"""A simulated site whose history ends now, and a `pagecast run` that serves it."""

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from typing import NamedTuple

from benchmarks.measure import PAGECAST, Cost, cpu_s, peak_mb
from benchmarks.traffic import START, wide
from pagecast.demo.simulate import NewsSite, upload_history
from pagecast.events import Events
from pagecast.ingest.formats.native import to_json
from tests.services.server import free_ports

MINUTES = 20
SITES = {"100 pages": (100, 1500), "50,000 pages": (50_000, 300_000)}  # and sessions
TOKEN = "only-for-the-benchmarks"


class Served(NamedTuple):
    pid: int
    port: int
    catching_up: Cost


def write_site(path, pages, sessions):
    """Native events: two weeks of uploads, then views. Returns how many views."""
    views = Events.concat(list(wide(pages, sessions, clicks=2, minutes=MINUTES)))
    start = int(time.time()) - 60 * MINUTES
    views.time += start - START
    uploads = upload_history(NewsSite(start, site=views.site[0]), days=14)
    path.write_bytes(b"\n".join([*to_json(uploads), *to_json(views), b""]))
    return len(views)


@contextmanager
def serving(log, *arguments):
    """From when it has read all of `log`. Its state is new, unless `arguments` name one."""
    (port,), started = free_ports(1), time.perf_counter()
    command = [*PAGECAST, "run", log, "--port", str(port), *arguments]
    options = {"env": os.environ | {"PAGECAST_WEB__TOKEN": TOKEN}, "stderr": subprocess.PIPE}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, **options) as process,
    ):
        try:
            said = b""
            while b"Caught up" not in said:
                said += (line := process.stderr.readline())
                assert line, said.decode()
            wall_s, pid = time.perf_counter() - started, process.pid
            yield Served(pid, port, Cost(cpu_s(pid), wall_s, peak_mb(pid)))
        finally:
            process.terminate()

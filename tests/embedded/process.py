"""The command line, as a user runs it."""

import json
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import contextmanager

PAGECAST = [sys.executable, "-m", "pagecast"]


def pagecast(*arguments, **options):
    command = [*PAGECAST, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


@contextmanager
def started(*arguments, **options):
    with subprocess.Popen([*PAGECAST, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return found


def fetch(port, path, data=None, headers=None):
    """The body, or None if the server is not there or refuses."""
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", data, headers or {})
    try:
        with urllib.request.urlopen(request, timeout=30) as reply:
            return reply.read().decode()
    except (urllib.error.URLError, ConnectionError):
        return None


def records(path):
    """By id. A record that is written twice must be the same both times."""
    found = {}
    for line in path.read_text().split("\n")[:-1] if path.exists() else ():
        record = json.loads(line)
        assert found.setdefault(record["id"], record) == record
    return found

"""The server of a real `pagecast run`."""

import json
import re
import subprocess
import sys
import time
from contextlib import contextmanager

from tests.web.helper import AUTH, TOKEN, Client


@contextmanager
def running(folder):
    command = [sys.executable, "-m", "pagecast", "run", "access.log", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(m[0] for line in process.stderr if (m := re.search(r"http://[\d.:]+", line)))
            with Client(url) as client:
                deadline = time.monotonic() + 120
                while not client.json("/v1/status")["caught_up"]:
                    assert time.monotonic() < deadline
                    time.sleep(0.1)
                yield client
        finally:
            process.kill()


def test_an_acknowledged_event_survives_kill_9(tmp_path):
    (tmp_path / "access.log").touch()
    (tmp_path / "pagecast.toml").write_text(f"[web]\ntoken = {json.dumps(TOKEN)}\n")
    events = [{"type": "upload", "page": f"/{number}"} for number in range(3)]
    with running(tmp_path) as client:
        assert client.post("/v1/events", json=events, headers=AUTH).status_code == 202
    with running(tmp_path) as client:
        assert client.post("/v1/events", json=events[0], headers=AUTH).status_code == 202
        assert client.json("/v1/status")["lines"] == 4

"""SIGHUP: `run` goes on, with the alert and warming settings that its file now holds."""

import json
import signal
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.embedded.process import started, wait_for

STRICT = "alerts.traffic.floor = 1\nalerts.traffic.capacity = 50\n"


@contextmanager
def webhook():
    """Gives its URL, and the alerts that it has been sent."""
    alerts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            alerts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", alerts
        finally:
            server.shutdown()


def requests(start, end):
    """A hundred a minute, as native events."""
    times = range(int(start), int(end), 6)
    return [json.dumps({"type": "traffic", "time": at, "count": 10}) for at in times]


def test_new_limits_and_a_new_destination_apply_and_a_bad_file_changes_nothing(tmp_path):
    log, config, errors = tmp_path / "events.jsonl", tmp_path / "pagecast.toml", tmp_path / "said"
    now = time.time()
    log.write_text("\n".join(requests(now - 3 * 3600, now - 240)) + "\n")

    def reload(text, answer):
        config.write_text(text)
        before = errors.read_text().count(answer)
        process.send_signal(signal.SIGHUP)
        wait_for(lambda: errors.read_text().count(answer) > before)

    with (
        webhook() as (url, alerts),
        errors.open("w") as said,
        started("run", log, "--port", 0, "--emit", "alert", cwd=tmp_path, stderr=said) as process,
    ):
        wait_for(lambda: "Keeping state" in errors.read_text())
        reload("", "Reloaded")  # while it is still starting
        wait_for(lambda: "Caught up" in errors.read_text())
        reload(f'{STRICT}alerts.webhook = "{url}"', "Reloaded")
        reload("alerts.traffic.floor = -1", "alerts.traffic.floor")
        reload(f'warming.target = "{url}"', "no warm records are emitted")
        with log.open("a") as file:
            file.write("\n".join(requests(now - 240, now)) + "\n")
        wait_for(lambda: any(alert["threshold"] == 50 * alert["window_s"] / 60 for alert in alerts))
        process.terminate()
        assert process.wait(30) == 0

"""`pagecast run`: files in, SQLite beside it."""

import json
import os
import signal
import threading
import time
from contextlib import closing
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from benchmarks.traffic import write_hosts
from pagecast.demo.simulate import NewsSite, combined_log
from pagecast.engine.messages import RoutedBatch, Tally
from pagecast.settings import Settings
from pagecast.state.sqlite import SqliteStore, load_tasks
from pagecast.state.version import holds, unseal
from pagecast.support import codec
from tests.embedded.process import fetch, pagecast, records, started, wait_for
from tests.services.server import free_ports

TOKEN = "a-token-for-this-test"


@pytest.fixture(scope="module")
def lines():
    site = NewsSite(sessions_per_minute=15)
    return list(combined_log(site.until(site.start + 3 * 3600)))


def append(path, lines):
    with path.open("a") as file:
        file.writelines(lines)


@pytest.mark.faults
def test_killed_again_and_again_it_gives_what_replay_gives(tmp_path, lines):
    log, out, whole = tmp_path / "access.log", tmp_path / "run.jsonl", tmp_path / "whole.log"
    append(whole, lines)
    assert pagecast("replay", whole, "--out", tmp_path / "replay.jsonl").returncode == 0
    expected = {
        k: r for k, r in records(tmp_path / "replay.jsonl").items() if r["type"] != "summary"
    }

    command = "run", log, "--state", tmp_path / "state", "--out", out, "--port", 0
    share = len(lines) // 6 + 1
    for round_ in range(6):
        piece, size = lines[round_ * share :][:share], out.stat().st_size if round_ else 0
        append(log, piece[: share // 2])
        with started(*command):
            wait_for(lambda size=size: out.exists() and out.stat().st_size > size)
            append(log, piece[share // 2 :])
            time.sleep(0.09 * round_)
        if round_ == 2:
            log.rename(tmp_path / "access.log.1")
    with started(*command):
        wait_for(lambda: len(records(out)) >= len(expected))
    assert records(out) == expected


def test_it_serves_keeps_what_was_posted_and_stops_cleanly(tmp_path, lines, monkeypatch):
    monkeypatch.setenv("PAGECAST_WEB__TOKEN", TOKEN)
    log, state, (port,) = tmp_path / "access.log", tmp_path / "state", free_ports(1)
    append(log, lines[:4000])
    command = "run", log, "--state", state, "--port", port
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    upload = json.dumps({"type": "upload", "time": time.time(), "page": "/new"}).encode()

    def lines_read():
        metrics = (fetch(port, "/metrics", headers=headers) or "").splitlines()
        return [float(m.split()[1]) for m in metrics if m.startswith("pagecast_lines_read_total")]

    with started(*command):
        wait_for(lambda: "horizon_s" in (fetch(port, "/v1/visits", headers=headers) or ""))
        second = pagecast("run", log, "--state", state)
        assert second.returncode == 1
        assert "another pagecast is using it" in second.stderr
        wait_for(lambda: fetch(port, "/v1/events", upload, headers))
    with started(*command) as process:
        wait_for(lambda: lines_read() == [4001])
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0

    stored = b"".join(path.read_bytes() for path in state.iterdir())
    with closing(SqliteStore(state)) as store:
        entries = [entry for saved in store.load().values() for entry in saved.entries]
    for kind in RoutedBatch, Tally:
        stored += b"".join(codec.encode(unseal(one, kind)) for one in entries if holds(one, kind))
    assert b"/world/" in stored
    assert b"2001:db8" not in stored
    assert state.stat().st_mode & 0o077 == 0


def test_a_feed_is_polled_and_counts_once_across_a_restart(tmp_path):
    feed, log, (port,) = tmp_path / "feed.xml", tmp_path / "access.log", free_ports(1)
    log.touch()

    def publish(count):
        items = "".join(f"<item><link>https://example.org/{n}</link></item>" for n in range(count))
        feed.write_text(f'<rss version="2.0"><channel>{items}</channel></rss>')
        os.utime(feed, (count, time.time() + count))

    def uploads():
        with closing(SqliteStore(tmp_path / "pagecast-state", write=False)) as store:
            note = store.recall("feeds")
            router, tracker, _ = (task.operator for task in load_tasks(store, Settings()))
        waiting = sum(sum(t.counts.events.values()) + t.events for t in tracker.streams.values())
        return waiting if note and router.checks else None

    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", port), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        config = f'[input]\nfeeds = ["http://127.0.0.1:{port}/feed.xml"]'
        (tmp_path / "pagecast.toml").write_text(config)
        for items, expected in (5, 0), (7, 2), (8, 3):
            publish(items)
            with started("run", log, "--port", 0, cwd=tmp_path):
                wait_for((tmp_path / "pagecast-state/state.sqlite").exists)
                wait_for(lambda expected=expected: uploads() == expected)
        server.shutdown()


def test_each_of_many_quiet_hosts_has_forecasts_once_it_has_caught_up(tmp_path):
    (port,), log = free_ports(1), write_hosts(tmp_path / "hosts.log", 30, 3000, minutes=360)
    with started("run", log, "--state", tmp_path / "state", "--port", port):

        def answer(path):
            return json.loads(fetch(port, f"/v1/{path}") or "[]")

        wait_for(lambda: "pagecast_caught_up 1" in (fetch(port, "/metrics") or ""))
        wait_for(lambda: len(answer("traffic")) == 30)
        assert all(one["time"][15] in "05" and one["state"] for one in answer("traffic"))
        assert sum(one["total"]["mean"] > 0 for one in answer("visits")) == 3 * 30
        assert len(answer("warm?every=true")) == 30
        assert answer("next?site=site-7.example&page=/section-1/page-1")["candidates"]

"""`replay` and `demo`."""

import json
import re
from pathlib import Path

import pytest

from pagecast.cli.output import record_file
from pagecast.demo.simulate import NewsSite, combined_log
from tests.embedded.process import fetch, pagecast, records, started, wait_for
from tests.services.server import free_ports


@pytest.fixture
def log(tmp_path):
    site, path = NewsSite(sessions_per_minute=10), tmp_path / "access.log"
    path.write_text("".join(combined_log(site.until(site.start + 3600))))
    return path


def test_replay_obeys_its_flags_and_ends_with_the_summary(log):
    done = pagecast("replay", "-", "--every=10m", "--top=3", "--emit=visits", input=log.read_text())
    *visits, summary = map(json.loads, done.stdout.splitlines())
    assert [(r["time"][11:16], r["horizon_s"]) for r in visits[:4]] == [
        ("00:10", 60),
        ("00:10", 300),
        ("00:10", 600),
        ("00:20", 60),
    ]
    assert {len(record["pages"]) for record in visits} == {3}
    assert summary["lines"] == len(log.read_text().splitlines())
    assert summary["skipped"] == {"asset": 3 * summary["views"]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "nothing to read"),
        (["missing.log"], "missing.log"),
        (["access.log", "--every", "soon"], "--every"),
        (["access.log", "--emit", "visit"], "no record type"),
        (["access.log", "--out", "access.log"], "also an input"),
    ],
)
def test_a_mistake_gets_one_line_and_loses_nothing(log, arguments, message):
    before, out = log.read_bytes(), log.with_name("out.jsonl")
    out.write_text('{"id": "earlier"}\n')
    done = pagecast("replay", "--out", out, *arguments, cwd=log.parent)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert message in done.stderr
    assert (log.read_bytes(), list(records(out))) == (before, ["earlier"])


def test_a_private_output_file_stays_private(log):
    out = log.with_name("out.jsonl")
    out.touch(0o600)
    assert pagecast("replay", log, "--out", out, "--emit=alert").returncode == 0
    assert (out.stat().st_mode & 0o777, len(records(out))) == (0o600, 1)
    assert sorted(log.parent.iterdir()) == [log, out]


def test_a_record_is_not_appended_to_half_a_line(tmp_path):
    out = tmp_path / "out.jsonl"
    for written in b'{"id": 1}\n', b'{"id"', b'{"id": 2}\n':
        with record_file(out, [], append=True) as file:
            file.write(written)
    assert out.read_text().splitlines() == ['{"id": 1}', '{"id"', '{"id": 2}']


def test_a_redirected_stream_is_not_replaced(tmp_path):
    out = tmp_path / "out.jsonl"
    out.write_text("earlier\n")
    with (
        out.open("a") as redirected,
        record_file(Path(f"/dev/fd/{redirected.fileno()}"), []) as file,
    ):
        file.write(b"later\n")
    assert out.read_text() == "earlier\nlater\n"


def test_the_demo_says_it_is_simulated_and_beats_a_moving_average():
    shown = pagecast("demo").stdout
    assert "simulated" in shown
    assert "comet-sighted predicted" in shown
    ratios = re.findall(r"^ \d+ min +\S+ +\S+ +(\S+)", shown, re.MULTILINE)
    assert len(ratios) == 3
    assert max(map(float, ratios)) < 1


def test_the_live_demo_predicts_and_resolves_its_surge():
    (port,) = free_ports(1)

    def phases():
        alerts = json.loads(fetch(port, "/v1/alerts/history") or "[]")
        found = [(a["status"], a["phase"]) for a in alerts if "comet" in (a["page"] or "")]
        return found if len(found) > 1 else None

    with started("demo", "--serve", "--port", port):
        assert wait_for(phases, 240)[:2] == [("firing", "predicted"), ("resolved", "under_way")]

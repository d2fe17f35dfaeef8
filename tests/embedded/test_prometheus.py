"""Traffic from a real Prometheus, which holds a day of a simulated counter."""

import json
import subprocess
import time

import pytest

from pagecast.errors import PagecastError
from tests.analysis.histories import as_json, command
from tests.embedded.process import fetch, records, started, wait_for
from tests.services.server import Server, free_ports

QUERY = "sum by (site) (rate(requests_total[1m]))"
A_SECOND = {("shop", "200"): 9, ("shop", "503"): 1, ("blog", "200"): 2}
HOURS = 7


class Prometheus(Server):
    def __init__(self, folder, program):
        super().__init__(folder)
        (self.port,), now = free_ports(1), int(time.time())
        self.url = f"http://127.0.0.1:{self.port}"
        # It runs on past the present, in place of scrapes.
        times = range(now // 60 * 60 - HOURS * 3600, now + 1800, 15)
        samples = (
            f'requests_total{{site="{site}",code="{code}"}} {rate * (at - times[0])} {at}\n'
            for (site, code), rate in A_SECOND.items()
            for at in times
        )
        (folder / "samples").write_text("".join([*samples, "# EOF\n"]))
        (folder / "prometheus.yml").write_text("{}")
        backfill = "tsdb", "create-blocks-from", "openmetrics", "samples", "data"
        subprocess.run([program("promtool", "prometheus"), *backfill], cwd=folder, check=True)
        self.command = [
            program("prometheus", "prometheus"),
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address=127.0.0.1:{self.port}",
        ]

    def ready(self):
        return fetch(self.port, "/-/ready")


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory, program):
    with Prometheus(tmp_path_factory.mktemp("prometheus"), program) as server:
        yield server


def test_a_forecast_needs_no_log(prometheus):
    found = as_json("forecast", "--prometheus", prometheus.url, "--query", QUERY)
    means = {
        one["site"]: one["traffic"]["steps"][0]["mean"] for one in (found, *found["other_sites"])
    }
    assert means == pytest.approx({"shop": 3000, "blog": 600}, rel=0.02)


@pytest.mark.parametrize(
    ("path", "query", "cause"),
    [
        ("", "rate(", "refused the query: .*parse error"),
        ("", "requests_total", "wrap its counter in rate"),
        ("", "rate(nothing[1m])", "found nothing in 30 days"),
        ("/elsewhere", QUERY, "answered 404"),
    ],
)
def test_a_mistake_is_named(prometheus, path, query, cause):
    with pytest.raises(PagecastError, match=cause):
        command("forecast", "--prometheus", prometheus.url + path, "--query", query)


def test_a_password_is_not_shown():
    url = f"http://reader:hunter2@127.0.0.1:{free_ports(1)[0]}"
    with pytest.raises(PagecastError, match="cannot be reached") as raised:
        command("forecast", "--prometheus", url, "--query", QUERY)
    assert "hunter2" not in str(raised.value)


def test_run_reads_the_history_and_goes_on_live_after_a_kill(prometheus, tmp_path):
    (tmp_path / "pagecast.toml").write_text(
        f"[prometheus]\nurl = '{prometheus.url}'\nquery = '{QUERY}'\nhistory_days = 1\n"
        "errors_query = 'rate(requests_total{code=\"503\"}[1m])'\n"
    )
    (port,), out = free_ports(1), tmp_path / "out.jsonl"
    arguments = "run", "--port", port, "--out", out, "--emit", "traffic,traffic_revision,alert"

    def newest():
        return max((int(r["id"].split(":")[2]) for r in records(out).values()), default=0)

    for _ in range(2):
        with started(*arguments, cwd=tmp_path):
            seen = max(newest(), time.time() - 120)
            wait_for(lambda: newest() > seen)  # noqa: B023
    last = [record for record in records(out).values() if record["site"] == "shop"]
    assert [record["subject"] for record in last if record["type"] == "alert"] == ["errors"]
    last = last[-10:]
    assert [record["steps"][0]["mean"] for record in last] == pytest.approx([3000] * 10, rel=0.02)
    shown = json.loads(command("state", "show", "--state", tmp_path / "pagecast-state"))
    counted = {stream["site"]: stream["events"] for stream in shown["streams"]}
    assert counted["shop"] == pytest.approx(HOURS * 36_000, abs=10 * 600)

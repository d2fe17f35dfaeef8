"""Quiet sites, and many of them, beside GoAccess."""

import gzip
import os
from pathlib import Path
from urllib.request import Request, urlopen

from benchmarks.live import TOKEN, serving
from benchmarks.measure import PAGECAST, cost, goaccess, medians, peak_mb, table
from benchmarks.traffic import write_hosts

HOSTS, LINES, MINUTES = 300, 108_000, 360


def catching_up(log):
    with serving(log) as server:
        return server.catching_up


def held_mb(log):
    """What `run` holds once every site's forecasts have been read."""
    with serving(log) as server:
        for path in "status", "visits", "traffic", "outlook":
            url = f"http://127.0.0.1:{server.port}/v1/{path}"
            with urlopen(Request(url, headers={"Authorization": f"Bearer {TOKEN}"})) as answer:
                assert answer.read()
        return peak_mb(server.pid, "VmRSS")


def run(folder, runs):
    hosts = write_hosts(folder / "hosts.log", HOSTS, LINES, MINUTES)
    logs = {f"{HOSTS} hosts, six hours": (hosts, "VCOMBINED")}
    if data := os.environ.get("DATA"):
        (blog := folder / "blog.log").write_bytes(
            gzip.decompress(Path(data, "blog-2016.log.gz").read_bytes())
        )
        logs["A blog's month"] = blog, "COMBINED"
    rows = []
    for name, (log, log_format) in logs.items():
        measures = {
            "GoAccess": lambda log=log, log_format=log_format: goaccess(log, log_format),
            "`run`, until caught up": lambda log=log: catching_up(log),
            "`forecast`": lambda log=log: cost([*PAGECAST, "forecast", log]),
            "`replay --emit alert`": lambda log=log: cost(
                [*PAGECAST, "replay", log, "--emit", "alert"]
            ),
        }
        rounds = [[measure() for measure in measures.values()] for _ in range(runs)]
        costs = [medians(column) for column in zip(*rounds, strict=True)]
        rows += [
            (name, what, *one, one[0] / costs[0][0])
            for what, one in zip(measures, costs, strict=True)
        ]
    table("Quiet sites", ("", "", "CPU s", "Wall s", "MB", "x GoAccess's CPU"), rows)

    one = write_hosts(folder / "one.log", 1, LINES // HOSTS, MINUTES)
    print(f"\nEach further host takes {(held_mb(hosts) - held_mb(one)) / (HOSTS - 1):.2f} MB.")

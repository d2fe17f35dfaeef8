"""A million lines through `replay`, forecasts and all, beside GoAccess."""

import shutil

from benchmarks.measure import PAGECAST, cost, medians, table
from benchmarks.traffic import write_log

LINES = 1_000_000


def run(folder, runs):
    if not shutil.which("goaccess"):
        raise SystemExit("this needs GoAccess: apt-get install goaccess")
    rows = []
    for sessions_per_minute in 500, 3000:
        log = write_log(folder / "access.log", LINES, sessions_per_minute)
        commands = {
            "pagecast": [*PAGECAST, "replay", log, "--out", folder / "records.jsonl"],
            "GoAccess": ["goaccess", log, "--log-format=COMBINED", "-o", folder / "report.json"],
        }
        rounds = [[cost(command) for command in commands.values()] for _ in range(runs)]
        costs = [medians(column) for column in zip(*rounds, strict=True)]
        for name, (cpu_s, wall_s, peak_mb) in zip(commands, costs, strict=True):
            speeds = LINES / cpu_s, costs[1][0] / cpu_s
            rows.append((sessions_per_minute, name, cpu_s, wall_s, peak_mb, *speeds))
    columns = "Sessions a minute", "", "CPU s", "Wall s", "MB", "Lines a CPU s", "x GoAccess"
    table("A combined log of a million lines", columns, rows)

"""A million lines through `replay`, forecasts and all, beside GoAccess."""

from benchmarks.measure import PAGECAST, cost, goaccess, medians, table
from benchmarks.traffic import write_log

LINES = 1_000_000


def run(folder, runs):
    rows = []
    for sessions_per_minute in 500, 3000:
        log = write_log(folder / "access.log", LINES, sessions_per_minute)
        command = [*PAGECAST, "replay", log, "--out", folder / "records.jsonl"]
        rounds = [[cost(command), goaccess(log)] for _ in range(runs)]
        costs = [medians(column) for column in zip(*rounds, strict=True)]
        for name, (cpu_s, wall_s, peak_mb) in zip(("pagecast", "GoAccess"), costs, strict=True):
            speeds = LINES / cpu_s, costs[1][0] / cpu_s
            rows.append((sessions_per_minute, name, cpu_s, wall_s, peak_mb, *speeds))
    columns = "Sessions a minute", "", "CPU s", "Wall s", "MB", "Lines a CPU s", "x GoAccess"
    table("A combined log of a million lines", columns, rows)

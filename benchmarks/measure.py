"""Time whole processes, and print tables."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

PAGECAST = [str(Path(sys.executable).with_name("pagecast"))]


class Cost(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_mb: float


def cost(command, **options):
    """Of a command that ends by itself. Its output is thrown away unless `stdout` is given."""
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        options = {"stdout": subprocess.DEVNULL, "stdin": subprocess.DEVNULL, **options}
        with subprocess.Popen(list(map(str, command)), stderr=errors, **options) as process:
            # The kernel's own peak starts at the parent's size, so the child is watched instead.
            peak = 0
            while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
                peak = max(peak, peak_mb(process.pid))
                time.sleep(0.005)
        if ended[1]:
            errors.seek(0)
            raise RuntimeError(f"{command} failed:\n{errors.read().decode()[-3000:]}")
    return Cost(ended[2].ru_utime + ended[2].ru_stime, time.perf_counter() - started, peak)


def goaccess(log, log_format="COMBINED"):
    """The cost of its usual report."""
    if not shutil.which("goaccess"):
        raise SystemExit("this needs GoAccess: apt-get install goaccess")
    return cost(["goaccess", log, f"--log-format={log_format}", "-o", log.with_suffix(".json")])


def medians(rows):
    return [median(column) for column in zip(*rows, strict=True)]


def cpu_s(pid):
    """What a running process has used so far."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def peak_mb(pid="self", field="VmHWM"):
    after = Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2]
    return int(after.split()[0]) / 1024 if after else 0


def table(title, columns, rows):
    def cell(value):
        if isinstance(value, str):
            return value
        return f"{value:,.0f}" if value >= 100 or isinstance(value, int) else f"{value:.3g}"

    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(cell, row))} |", flush=True)

"""Simulated histories, and the command that studies them."""

import json
from datetime import UTC, datetime

import numpy as np
from typer.testing import CliRunner

from pagecast.cli import build

MONDAY = 1_772_409_600  # 2026-03-02T00:00:00Z


def stamp(time):
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def write_counts(path, counts, step_s=3600, start=MONDAY):
    rows = (f"{stamp(start + step * step_s)},{int(count)}\n" for step, count in enumerate(counts))
    path.write_text("time,count\n" + "".join(rows))
    return path


def newsroom(weeks, seed=0):
    """Uploads an hour: 100 on average on weekdays, with a daily wave, and a tenth at weekends."""
    hour = np.arange(weeks * 168)
    rate = (100 + 70 * np.sin(2 * np.pi * hour / 24)) * np.where(hour % 168 < 120, 1, 0.1)
    return np.random.default_rng(seed).poisson(rate).astype(float)


def command(*arguments):
    return CliRunner().invoke(build(), list(map(str, arguments)), catch_exceptions=False).stdout


def as_json(*arguments):
    return json.loads(command(*arguments, "--json"))

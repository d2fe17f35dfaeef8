"""Alerts with default settings on real traffic: its surges, and faults that are put into it."""

import gzip
import json
import re
import subprocess
import tempfile
from datetime import datetime
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.measure import PAGECAST, table
from benchmarks.series import BY_MINUTE
from pagecast.events import Events
from pagecast.ingest.files.history import read_history
from pagecast.settings import Settings

COUNTS = {name: file for name, (file, _) in BY_MINUTE.items()}
LOGS = {"NASA's log": "nasa-1995-08-01-to-06.log.gz", "The blog's log": "blog-2016.log.gz"}
DAY, LEARNING, LONGEST_LEAD, FAULT = 1440, 3 * 1440, 120, 45  # minutes, as are all times here
NASA_OFFSET = -240
FAILING_AT = "01/Aug/1995:11", "03/Aug/1995:15", "04/Aug/1995:03", "04/Aug/1995:13"  # hours


def minute(text):
    return int(datetime.fromisoformat(text).timestamp()) // 60


@cache
def replay(*arguments):
    """Each alert's firing record, with its first minute as `on` and its last as `off`."""
    command = [*PAGECAST, "replay", "--emit=alert", *map(str, arguments)]
    alerts = {}
    for line in subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[:-1]:
        record = json.loads(line)
        opened = record | {"on": minute(record["since"]), "off": 2**31}
        alert = alerts.setdefault((record["subject"], record["page"], record["since"]), opened)
        if record["status"] == "resolved":
            alert["off"] = minute(record["time"])
    return list(alerts.values())


def by_minute(path):
    """The first minute, and each minute's requests."""
    events = Events.concat([batch.events for batch in read_history([], [], [path], Settings())])
    minutes = (events.time // 60).astype(int)
    return int(minutes.min()), np.bincount(minutes - minutes.min(), events.amount)


def heights(counts):
    """Each minute's five-minute rate, over the surge level that its day has in hindsight."""
    rates = np.convolve(counts, np.ones(5) / 5)[: len(counts) // DAY * DAY].reshape(-1, DAY)
    peaks, found = rates.max(1), np.zeros(len(counts))
    for day in range(LEARNING // DAY, len(rates)):
        around = peaks[max(day - 7, 0) : day + 8]
        level = max(4 * np.median(rates[day]), 3 * np.quantile(around[around > 0], 0.25))
        found[day * DAY :][:DAY] = rates[day] / level
    return found


def surge_scores(path):
    first, counts = by_minute(path)
    height = heights(counts)
    sustained = np.flatnonzero(np.convolve(height >= 1, np.ones(10), "valid") == 10) + 1
    surges = sustained[np.diff(sustained, prepend=-DAY) > 70]
    alerts = [
        (alert["on"] - first, min(alert["off"] - first, len(counts)), alert["forecast"])
        for alert in replay("--traffic", path)
        if alert["subject"] == "traffic" and alert["on"] - first >= LEARNING
    ]
    warnings = ([at - on for on, off, _ in alerts if on - 2 <= at <= off] for at in surges)
    leads = [min(max(found), LONGEST_LEAD) for found in warnings if found]
    errors = [
        np.log((forecast + 1) / (counts[on : on + 5].sum() + 1)) for on, _, forecast in alerts
    ]
    return (
        round(len(counts) / DAY),
        f"{len(leads)} of {len(surges)}",
        float(np.median(leads)) if leads else "",
        len(alerts),
        sum(bool(height[on - 1 : off + 1].max() < 0.5) for on, off, _ in alerts),
        f"{sum(off - on for on, off, _ in alerts) / len(counts):.1%}",
        float(np.exp(np.abs(errors).max())) if alerts else "",
    )


def surges(data):
    rows = ((name, *surge_scores(data / file)) for name, file in COUNTS.items())
    columns = "Days", "Surges caught", "Median lead, min", "Alerts", "False", "Time firing"
    table("Traffic alerts", ("", *columns, "Worst forecast, factor"), rows)


def with_drops(source, path):
    """Nine in ten requests go missing once on each weekday, each time at another hour."""
    (first, counts), rng = by_minute(source), np.random.default_rng(0)
    starts = []
    for day in range(LEARNING // DAY, len(counts) // DAY):
        start = day * DAY + (day * 5 % 23) * 60
        date = np.datetime64((first + start + NASA_OFFSET) // DAY, "D")
        if np.is_busday(date) and counts[start - 60 : start + FAULT].all():
            counts[start:][:FAULT] = rng.binomial(counts[start:][:FAULT].astype(int), 0.1)
            starts.append(first + start)
    rows = (f"{60 * (first + n)},{count:.0f}\n" for n, count in enumerate(counts))
    path.write_text("time,count\n" + "".join(rows))
    return starts


def with_errors(source, path):
    """Every answer is 503 from the start of each of a few hours."""
    hours = "|".join(FAILING_AT)
    failing = re.compile(rf'(\[(?:{hours}):(?:[0-3]\d|4[0-4]):.*" )\d+'.encode())
    path.write_bytes(failing.sub(rb"\g<1>503", gzip.decompress(source.read_bytes())))
    return [minute(str(datetime.strptime(f"{h}-0400", "%d/%b/%Y:%H%z"))) for h in FAILING_AT]


def delays(name, starts, alerts, subject, within):
    fired = np.array([alert["on"] for alert in alerts if alert["subject"] == subject])
    waits = [min(fired[fired > start] - start, default=np.inf) for start in starts]
    return name, f"{sum(wait <= within for wait in waits)} of {len(starts)}", np.median(waits)


def faults(data):
    with tempfile.TemporaryDirectory() as folder:
        counts, log = Path(folder, "counts.csv"), Path(folder, "access.log")
        drops = with_drops(data / COUNTS["NASA"], counts)
        errors = with_errors(data / LOGS["NASA's log"], log)
        rows = [
            delays("A 90% drop, within 12 min", drops, replay("--traffic", counts), "drop", 12),
            delays("All answers 503, within 4 min", errors, replay(log), "errors", 4),
        ]
    table("Faults put into NASA's traffic", ("", "Alerted", "Median delay, min"), rows)
    inputs = {"NASA's counts": ("--traffic", data / COUNTS["NASA"])}
    inputs |= {name: (data / file,) for name, file in LOGS.items()}
    rows = (
        (name, *(sum(a["subject"] == one for a in replay(*given)) for one in ("drop", "errors")))
        for name, given in inputs.items()
    )
    table("Alerts on the untouched traffic", ("", "`drop`", "`errors`"), rows)

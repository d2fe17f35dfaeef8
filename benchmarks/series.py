"""Traffic forecasts on public series: the next two hours, the week, and planned capacity."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks import peers
from benchmarks.measure import PAGECAST, cost, table
from pagecast.events import Events
from pagecast.ingest.files.history import read_history
from pagecast.records import from_json
from pagecast.settings import Settings
from pagecast_models.core.measures import interval_score, spare_capacity

# Each file, and how many steps lie between the origins on which a slow peer is scored too.
BY_MINUTE = {
    "World Cup": ("worldcup-1998-requests-per-minute.csv.gz", 17),
    "NASA": ("nasa-1995-requests-per-minute.csv.gz", 23),
    **{f"Service {n}": (f"microsoft-2018-service-{n}-per-minute.csv.gz", 7) for n in (1, 3, 4)},
}
BY_HOUR = {"Shop API": "microsoft-2018-shop-api-per-hour.csv.gz", "NASA": BY_MINUTE["NASA"][0]}
FILES = {*BY_HOUR.values(), *(name for name, _ in BY_MINUTE.values())}
DAY, WEEK = 288, 168  # in steps of five minutes, and of an hour
LEADS = np.array([0, 2, 5, 11, 23])  # steps
STARTUP = 2  # steps that new capacity takes
NEAR_GAP = 30  # steps: no origin this near to an empty step is scored


def ask_peer(script, task, *arguments):
    """A peer takes minutes, so its answer is kept beside its environment."""
    command = [*peers.command("forecasters", script), *arguments]
    question = json.dumps(task).encode()
    digest = sha256(question + command[1].read_bytes()).hexdigest()[:16]
    kept = command[0].parents[1] / "-".join([*arguments, f"{digest}.json"])
    if not kept.exists():
        kept.write_bytes(subprocess.check_output(command, input=question))
    return json.loads(kept.read_bytes())


@dataclass(frozen=True)
class Replayed:
    counts: np.ndarray
    forecasts: np.ndarray  # [origin, step, (median, low, high)]
    cpu_s: float  # of the whole replay, for each record


@cache
def replayed(path, kind, step_s, steps):
    events = Events.concat([batch.events for batch in read_history([], [], [path], Settings())])
    at = (events.time // step_s).astype(int)
    counts = np.bincount(at - at.min(), events.amount)
    forecasts, written = np.full((len(counts) + 1, steps, 3), np.nan), 0
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "records.jsonl")
        spent = cost([*PAGECAST, "replay", "--traffic", path, "--emit", kind, "--out", out])
        with out.open("rb") as lines:
            for record in (record for record in map(from_json, lines) if record.type == kind):
                origin, written = int(record.time.timestamp()) // step_s - at.min(), written + 1
                forecasts[origin] = [(s.median, s.low, s.high) for s in record.steps]
    return Replayed(counts, forecasts, spent.cpu_s / written), at.min()


def contenders(ours, origins, context, chronos):
    """Each one's name, its forecasts from the origins, and its CPU time for one."""
    yield "pagecast", ours.forecasts[origins], ours.cpu_s
    if chronos:
        task = {"counts": ours.counts.tolist(), "origins": origins.tolist()}
        task |= {"context": context, "steps": ours.forecasts.shape[1]}
        answer = ask_peer("forecast_steps.py", task)
        yield "Chronos-2", np.array(answer["forecasts"]), answer["cpu_s"] / len(origins)


def origins_of(counts, first, last=None):
    near_gap = np.convolve(counts == 0, np.ones(2 * NEAR_GAP + 1), "same") > 0
    origins = np.arange(first, last or len(counts) - LEADS[-1] - 3)
    return origins[~near_gap[origins]]


def by_lead(counts, origins, forecasts):
    """Error and interval score, each over the naive forecast's error; and the share covered."""
    actual, (median, low, high) = counts[origins + LEADS[:, None]], forecasts[:, LEADS].T
    naive = np.abs(actual - counts[origins - 1]).mean(1)
    errors, intervals = np.abs(actual - median).mean(1), interval_score(actual, low, high).mean(1)
    return errors / naive, intervals / naive, np.mean((low <= actual) & (actual <= high))


def geometric_mean(values):
    return float(np.exp(np.log(values).mean()))


def hours_ahead(data, chronos):
    for name, (file, every) in BY_MINUTE.items():
        ours, _ = replayed(data / file, "traffic", 300, 24)
        origins = origins_of(ours.counts, 3 * DAY)[::every]
        for model, forecasts, cpu_s in contenders(ours, origins, 8 * DAY, chronos):
            errors, intervals, covered = by_lead(ours.counts, origins, forecasts)
            scores = geometric_mean(errors), geometric_mean(intervals), covered
            yield name, model, *scores, 1000 * cpu_s


def all_origins(data):
    for name, (file, _) in BY_MINUTE.items():
        ours, _ = replayed(data / file, "traffic", 300, 24)
        counts = ours.counts
        young, settled = origins_of(counts, DAY // 4, 3 * DAY), origins_of(counts, 3 * DAY)
        worst = (by_lead(counts, at, ours.forecasts[at])[0].max() for at in (young, settled))
        load = counts[settled + STARTUP]
        planned = spare_capacity(load, ours.forecasts[settled, STARTUP, 2])
        reactive = min(
            spare_capacity(load, sliding_window_view(counts, steps)[settled - steps].max(1))
            for steps in (1, 2, 3, 6, 12)
        )
        yield name, *worst, planned, reactive, planned / reactive


def week_ahead(data, chronos):
    for name, file in BY_HOUR.items():
        ours, first = replayed(data / file, "traffic_outlook", 3600, WEEK)
        counts, origins = ours.counts, np.arange(2 * WEEK, len(ours.counts) - WEEK)
        origins = origins[((first + origins) % 24 == 0) & (counts[origins - 1] > 0)]
        hours = origins + np.arange(WEEK)[:, None]
        actual, last_week = counts[hours], counts[hours - WEEK]
        seen = (actual > 0) & (last_week > 0)
        naive = np.abs(actual - last_week) * seen
        for model, forecasts, _ in contenders(ours, origins, 12 * WEEK, chronos):
            median, low, high = forecasts.T
            errors, held = np.abs(actual - median) * seen, (low <= actual) & (actual <= high)
            ratios = errors[:24].sum() / naive[:24].sum(), errors.sum() / naive.sum()
            yield name, model, *ratios, held[seen].mean()


def traffic(data, models):
    chronos = "chronos" in models
    columns = "", "", "Error", "Interval score", "Covered", "CPU ms a forecast"
    table("Traffic, over the naive forecast's error", columns, hours_ahead(data, chronos))
    columns = "", "Worst lead, young", "Worst lead, later", "Spare", "Reactive spare", "Ratio"
    table("Traffic at every origin, and spare capacity", columns, all_origins(data))
    columns = "", "", "A day", "A week", "Covered"
    table("The week ahead, over last week's error", columns, week_ahead(data, chronos))

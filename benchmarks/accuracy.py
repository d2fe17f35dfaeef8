"""Accuracy on public data, in Markdown. docs/benchmarks.md says where to get the files."""

import argparse
import json
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.alerts import LOGS, faults, surges
from benchmarks.measure import PAGECAST, cost, table
from benchmarks.pages import pages
from benchmarks.series import FILES, ask_peer, traffic
from pagecast.events import Events
from pagecast.ingest.files.history import read_history
from pagecast.settings import Settings

LOG, PER_MINUTE = "nasa-1995-08-01-to-06.log.gz", "nasa-1995-requests-per-minute.csv.gz"
# The spike threshold, and whether only weekdays are scored.
SERIES = {
    "reuters-2015": (250, True),
    "reuters-2012": (340, False),
    "hackernews-2019": (10, False),
    "conda-forge-2025": (2, False),
}
SCORED_HOURS = 5 * 168
PEERS = {"chronos": "Chronos-2", "mstl": "StatsForecast MSTL"}


@cache
def backtest(*arguments):
    command = [*PAGECAST, "backtest", "--json", *map(str, arguments)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def visits(data):
    scores = [score for score in backtest(data / LOG)["visits"] if score["pages"] == "busy"]
    best = [score["deviance"][score["best_baseline"]] for score in scores]
    rows = [
        (model, *(s["deviance"][model] / b for s, b in zip(scores, best, strict=True)))
        for model in scores[0]["deviance"]
    ]
    rows.append(("pagecast's 90% interval covers", *(score["coverage"] for score in scores)))
    columns = "", *(f"{score['horizon_s']} s" for score in scores)
    table("Visits: Poisson deviance over the best baseline's", columns, rows)


def next_page(data):
    score = backtest(data / LOG)["next_page"]
    rows = [
        (model, top1, score["top3"][model], top1 / score["top1"]["markov"])
        for model, top1 in score["top1"].items()
    ]
    table("Next page", ("", "Top 1", "Top 3", "Top 1 over Markov's"), rows)
    ratio = score["wait_interval_score"] / score["constant_wait_interval_score"]
    print(f"\nThe wait's interval covers {score['wait_coverage']:.3f}; score ratio {ratio:.3f}.")


def warming(data):
    found, rows = backtest(data / LOG), []
    for row in found["warming"]:
        for stale, case in ("no", row), ("yes", row["serving_stale"]):
            if case:
                shares = (
                    case[k] for k in ("renders_added", "top_n_misses_avoided", "misses_avoided")
                )
                rows.append((row["ttl_s"], stale, case["misses"] / row["views"], *shares))
    columns = "Lifetime, s", "Serves stale", "Views that miss", "Renders added", "Top N", "pagecast"
    table("Warming: share of misses avoided", columns, rows)
    rows = [
        (row["prefetch_waste"], *row["clicks_served"].values(), *row["served_per_wasted"].values())
        for row in found["prefetch"]
    ]
    table(
        "Prefetch", ("prefetch_waste", "Clicks served", "Chain", "For each wasted", "Chain"), rows
    )


def alerts(data):
    rows = [
        (
            *(level["requests_a_minute"], level["spikes"], name),
            *((level[name]["lead_s"] or 0) / 60, level[name]["recall"] or 0),
            level[name]["false_alerts"],
        )
        for level in backtest("--traffic", data / PER_MINUTE, "--only=alerts")["alerts"]["traffic"]
        for name in ("pagecast", "static")
    ]
    table("Alerts", ("Above, a minute", "Spikes", "", "Lead, min", "Recall", "False alerts"), rows)


def hourly(path):
    """The first hour, counted from the epoch, and each hour's uploads."""
    events = Events.concat([batch.events for batch in read_history([], [path], [], Settings())])
    hours = (events.time // 3600).astype(int)
    return int(hours.min()), np.bincount(hours - hours.min(), events.amount)


def ours(path, threshold, ids):
    """Rows of mean, low, high and spike probability; and the CPU time for each hour replayed."""
    with tempfile.NamedTemporaryFile() as out:
        flags = "--spike-above", threshold, "--emit=uploads", "--out", out.name
        spent = cost([*PAGECAST, "replay", "--uploads", path, *flags])
        records = map(json.loads, Path(out.name).read_bytes().splitlines()[:-1])
        steps = {record["id"]: record["steps"][0] for record in records}
    fields = "mean", "low", "high", "spike_probability"
    return [[[steps[name][field] for field in fields] for name in ids]], spent.cpu_s / len(steps)


def theirs(model, task):
    """As `ours`. It has a list of rows for each way that the peer has of giving a mean."""
    answer = ask_peer("forecast_series.py", task, model)
    return answer["ways"], answer["cpu_s"] / len(task["hours"])


def next_hour(path, threshold, weekdays, models):
    first, counts = hourly(path)
    hours = np.arange(len(counts))[-SCORED_HOURS:]
    if weekdays:
        hours = hours[np.is_busday((first + hours).astype("datetime64[h]").astype("datetime64[D]"))]
    task = {"counts": counts.tolist(), "hours": hours.tolist(), "threshold": threshold}
    ids = [f"uploads:default:{(first + hour) * 3600}" for hour in hours.tolist()]
    actual = counts[hours]
    for model in "pagecast", *models:
        ways, cpu_s = theirs(model, task) if model in PEERS else ours(path, threshold, ids)
        mean, low, high, spike = np.moveaxis(np.array(ways), 2, 0)
        rmse = np.sqrt(np.mean((mean - actual) ** 2, axis=1)).min()
        brier = np.mean((spike - (actual > threshold)) ** 2)
        covered = np.mean((low <= actual) & (actual <= high))
        yield PEERS.get(model, model), f"{rmse:.4g}", brier, covered, 1000 * cpu_s


def uploads(data, models):
    rows = (
        (name, *row)
        for name, rule in SERIES.items()
        for row in next_hour(data / f"{name}-uploads.csv.gz", *rule, models)
    )
    columns = "", "", "RMSE", "Spike Brier", "Covered", "CPU ms a forecast"
    table("Uploads in the next hour, over the last five weeks", columns, rows)


def horizons(data):
    rows = []
    for name in SERIES:
        found = backtest("--uploads", data / f"{name}-uploads.csv.gz", "--only=uploads")
        errors = {
            score["horizon_s"] // 3600: score["rmse"] for score in found["uploads"]["horizons"]
        }
        rows += [(name, hours, *errors[hours].values()) for hours in (1, 6, 24)]
    table("Uploads further ahead: RMSE on all days", ("", "Hours", *errors[1]), rows)


def main():
    parts = {part.__name__: part for part in (visits, pages, next_page, warming, alerts, horizons)}
    parts |= {"surges": surges, "faults": faults}
    parts["uploads"] = lambda data: uploads(data, options.peers)
    parts["traffic"] = lambda data: traffic(data, options.peers)
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the files")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=[], help="minutes a series")
    options = parser.parse_args()
    names = *LOGS.values(), *sorted(FILES), *(f"{name}-uploads.csv.gz" for name in SERIES)
    if missing := [name for name in names if not (options.data / name).exists()]:
        parser.error(f"{options.data} lacks {', '.join(missing)}; see docs/benchmarks.md")
    for name in options.only:
        parts[name](options.data)


if __name__ == "__main__":
    main()

"""100,000 pages and a million live sessions: a refresh, and the memory that it takes."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from urllib.request import Request, urlopen

import numpy as np
from scipy.linalg import expm

from benchmarks.live import TOKEN, serving
from benchmarks.measure import medians, peak_mb, table
from benchmarks.traffic import wide
from pagecast.engine.messages import Arrival
from pagecast.engine.pipeline import Pipeline
from pagecast.events import Batch
from pagecast.ingest.formats.native import to_json
from pagecast.settings import Settings

HORIZONS_S = 60, 300, 600


def alone(function, *arguments):
    """In a new process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def feed(pipeline, events, settings):
    started = time.process_time()
    pipeline.handle(Arrival(Batch.of(events)), settings)
    return time.process_time() - started


def refresh(pages, sessions):
    """The pages and sessions held, a whole minute's cost, a refresh's, and the peak memory."""
    pipeline, minutes_s, refreshes_s = Pipeline(), [], []
    for events in wide(pages, sessions, clicks=2, minutes=36):
        minutes_s.append(feed(pipeline, events, Settings()))
        for site in pipeline.forecaster.requests.values():
            refreshes_s.append(_refresh_s(site.visits))
    (site,), (stream,) = pipeline.forecaster.requests.values(), pipeline.tracker.streams.values()
    held = len(site.visits.forecast(HORIZONS_S).ids), len(stream.sessions.latest)
    return *held, median(minutes_s[-5:]), *medians(refreshes_s[-5:]), peak_mb()


def _refresh_s(visits):
    """CPU and wall time."""
    visits.model.drop_caches()
    before_s, started = time.process_time(), time.perf_counter()
    visits.forecast(HORIZONS_S)
    return time.process_time() - before_s, time.perf_counter() - started


def dense_s(pages):
    """One state a page, and no dwell phases, which would make it 64 times as slow."""
    rng, rates = np.random.default_rng(0), np.zeros((pages, pages))
    rates[np.arange(pages)[:, None], rng.integers(0, pages, (pages, 8))] = 1 / 480
    rates -= np.diag(rates.sum(axis=1) * 1.5)
    started = time.process_time()
    for horizon_s in HORIZONS_S:
        expm(rates * horizon_s)
    return time.process_time() - started


def served(log):
    """The peak memory of `pagecast run`, with its store, its published copy and a dashboard."""
    with serving(log) as server:
        url = f"http://127.0.0.1:{server.port}/v1/overview"
        for _ in range(10):
            time.sleep(1)
            with urlopen(Request(url, headers={"Authorization": f"Bearer {TOKEN}"})) as answer:
                overview = answer.read()
        assert b'"busiest":[{' in overview
        return *server.catching_up[:2], peak_mb(server.pid)


def run(folder, runs):
    sizes = (2000, 20_000), (100_000, 1_000_000)
    rows = [medians(alone(refresh, *size) for _ in range(runs)) for size in sizes]
    columns = "Pages", "Live sessions", "A minute's work, CPU s", "Refresh, CPU s", "Wall s", "MB"
    table("The engine", columns, rows)
    dense = median(dense_s(2000) for _ in range(runs))
    print(f"\nDense expm at 2,000 pages: {dense:.2f} CPU s, {dense / rows[0][3]:.0f}x the refresh.")

    with (log := folder / "events.jsonl").open("wb") as file:
        for events in wide(*sizes[1], clicks=2, minutes=36):
            file.writelines(line + b"\n" for line in to_json(events))
    row = medians(served(log) for _ in range(runs))
    table("`run` at the larger size", ("CPU s to catch up", "Wall s", "Peak MB"), [row])

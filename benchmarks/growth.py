"""Ten times the events, pages, sessions or sites."""

from benchmarks.measure import medians, peak_mb, table
from benchmarks.scale import alone, feed
from benchmarks.traffic import wide
from pagecast.engine.pipeline import Pipeline
from pagecast.settings import Settings

BASE = {"pages": 5000, "sessions": 50_000, "clicks": 2, "sites": 2}
NAMES = {"clicks": "events", "sessions": "sessions, and so events"}


def measure(sizes):
    """CPU time, and the memory taken on top of the imports."""
    pipeline, settings, before_mb = Pipeline(), Settings(), peak_mb()
    spent_s = sum(feed(pipeline, events, settings) for events in wide(**sizes))
    return spent_s, peak_mb() - before_mb


def run(folder, runs):
    def typical(sizes):
        return medians(alone(measure, sizes) for _ in range(runs))

    base = typical(BASE)
    rows = [("nothing", *base, 1, 1)]
    for name, size in BASE.items():
        cpu_s, mb = typical(BASE | {name: 10 * size})
        rows.append((NAMES.get(name, name), cpu_s, mb, cpu_s / base[0], mb / base[1]))
    table(f"From {BASE}", ("Ten times the", "CPU s", "MB", "x time", "x memory"), rows)

"""Memory over a simulated month in which about 1,400 pages a day come and go."""

from itertools import islice

import numpy as np

from benchmarks.measure import peak_mb, table
from benchmarks.scale import alone, feed
from benchmarks.traffic import news
from pagecast.engine.pipeline import Pipeline
from pagecast.settings import Settings
from pagecast.support import codec

DAYS = 1, 5, 10, 15, 20, 25, 30
BLOCKS_A_DAY = 144


def sizes():
    """At the end of each day. Visit forecasts are written every ten minutes, to save time."""
    pipeline, settings = Pipeline(), Settings(forecast={"every_s": 600})
    blocks = news(20)
    for _ in range(DAYS[-1]):
        for events in islice(blocks, BLOCKS_A_DAY):
            feed(pipeline, events, settings)
        yield len(codec.encode(pipeline)) / 2**20, peak_mb(field="VmRSS")


def report():
    """A full table is cut back and fills again, so the verdict compares peaks, not single days."""
    daily = np.array(list(sizes()))
    rows = [(day, *daily[day - 1]) for day in DAYS]
    table("A month of changing pages", ("Day", "State, MB", "Process, MB"), rows)
    state, process = daily[20:30].max(axis=0) / daily[10:20].max(axis=0)
    print(f"\nPeak of days 21-30 over that of 11-20: state {state:.2f}x, process {process:.2f}x.")


def run(folder, runs):
    alone(report)

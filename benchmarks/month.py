"""Memory over a simulated month in which 480 pages a day come and go."""

from itertools import islice

from benchmarks.measure import peak_mb, table
from benchmarks.scale import alone, feed
from benchmarks.traffic import news
from pagecast import codec
from pagecast.engine.pipeline import Pipeline
from pagecast.settings import Settings

DAYS = 1, 5, 10, 15, 20, 25, 30


def sizes():
    """Visit forecasts are written every ten minutes, which saves time and changes no state."""
    pipeline, settings = Pipeline(), Settings(forecast={"every_s": 600})
    for block, events in enumerate(islice(news(10, uploads_per_hour=20), 144 * DAYS[-1]), 1):
        feed(pipeline, events, settings)
        if block / 144 in DAYS:
            yield block // 144, len(codec.encode(pipeline)) / 2**20, peak_mb(field="VmRSS")


def report():
    table("A month of changing pages", ("Day", "State, MB", "Process, MB"), sizes())


def run(folder, runs):
    alone(report)

"""Run the speed and memory benchmarks, and print their tables in Markdown."""

import argparse
import os
import platform
import tempfile
from importlib import import_module
from pathlib import Path

SUITES = "kafka", "replay", "quiet", "scale", "growth", "month"
SUITES += "commands", "operations", "formats", "endpoints", "api"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}")
    parser.add_argument("--runs", type=int, default=3, help="to take the median of")
    options = parser.parse_args()
    if unknown := set(options.suites).difference(SUITES):
        parser.error(f"no suite is called {min(unknown)}")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}; simulated traffic.")
    for name in options.suites or SUITES:
        with tempfile.TemporaryDirectory() as folder:
            import_module(f"benchmarks.{name}").run(Path(folder), options.runs)


main()

"""Each command that ends by itself, on a small input and a large one."""

from benchmarks.measure import PAGECAST, table, typical
from benchmarks.traffic import write_log
from pagecast.ingest.native import to_json
from pagecast.simulate import NewsSite, upload_history


def run(folder, runs):
    small = write_log(folder / "1,000 lines", 1000, sessions_per_minute=10)
    large = write_log(folder / "1,000,000 lines", 1_000_000, sessions_per_minute=100)
    weeks, year = folder / "4 weeks", folder / "a year"
    for path, days in (weeks, 28), (year, 365):
        path.write_bytes(b"\n".join(to_json(upload_history(NewsSite(), days))))
    quick = [["--help"], ["demo"], ["replay", small], ["parse", small], ["parse", large]]
    quick += [["replay", "--uploads", weeks], ["analyze", weeks, "--json"]]
    slow = [["replay", large], ["backtest", large], ["replay", "--uploads", year]]
    slow += [["backtest", "--uploads", year], ["analyze", year, "--report", folder / "report.html"]]
    rows = (
        (
            f"`{' '.join(getattr(word, 'name', word) for word in words)}`",
            *typical([*PAGECAST, *words], times),
        )
        for group, times in ((quick, runs), (slow, 1))
        for words in group
    )
    table("Commands", ("", "CPU s", "Wall s", "MB"), rows)

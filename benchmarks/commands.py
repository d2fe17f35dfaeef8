"""Each command that needs no server, on a small input and a large one."""

import re
from pathlib import Path
from tempfile import TemporaryFile

from benchmarks.measure import PAGECAST, cost, medians, table
from benchmarks.traffic import views, write_log
from pagecast.demo.simulate import ASSETS, NewsSite, combined_log, upload_history
from pagecast.ingest.formats.native import to_json

COLUMNS = "", "CPU s", "Wall s", "MB"


def checked(words, proof, **options):
    """The cost of a command, whose output must hold the pattern `proof`."""
    with TemporaryFile() as output:
        spent = cost([*PAGECAST, *words], stdout=output, **options)
        output.seek(0)
        assert re.search(proof.encode(), output.read()), f"{words} did not print {proof}"
    return spent


def row(words, proof, runs):
    name = " ".join(f"({word.name})" if isinstance(word, Path) else word for word in words)
    return f"`{name}`", *medians(checked(words, proof) for _ in range(runs))


def run(folder, runs):
    commands = [(["--help"], "replay"), (["demo"], "comet")]
    for lines, sessions_per_minute in (1000, 10), (1_000_000, 100):
        log = write_log(folder / f"{lines:,} lines", lines, sessions_per_minute)
        assets = sum(map(log.read_text().count, ASSETS))
        counted = f'"views":{lines - assets},'
        commands += [(["parse", log], counted), (["replay", log], counted)]
    commands.append((["backtest", log, "--json"], "deviance"))
    busy = folder / "900,000 views in four days"
    with busy.open("w") as file:
        file.writelines(combined_log(views(900_000, sessions_per_minute=60)))
    commands.append((["backtest", busy, "--json"], "deviance"))
    for name, days in ("4 weeks", 28), ("a year", 365):
        uploads, history = folder / name, upload_history(NewsSite(), days)
        uploads.write_bytes(b"\n".join(to_json(history)))
        commands += [
            (["replay", "--uploads", uploads], f'"uploads":{history.amount.sum()},'),
            (["backtest", "--uploads", uploads, "--json"], "rmse"),
            (["analyze", uploads, "--json", "--report", folder / "report.html"], "period"),
        ]
    table("Commands", COLUMNS, (row(*command, runs) for command in commands))

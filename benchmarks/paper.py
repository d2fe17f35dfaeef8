"""Huang's experiments, on the first 39,608 s of an access log: python benchmarks/paper.py LOG"""

import argparse
from functools import partial
from pathlib import Path
from time import process_time
from timeit import repeat

import numpy as np

from pagecast.errors import PagecastError
from pagecast.events import Events, Kind
from pagecast.ingest.files.history import read_history
from pagecast.report.blocks import Cell, Chapter, Grid, Text, percent
from pagecast.report.terminal import print_chapters
from pagecast.settings import Settings
from pagecast_models.baselines.huang import TRAINING_S, Chain, Clicks, Views, error_rate

HORIZON_S = 600
BUSIEST = 10
MAX_PAGES = 2000


def read_views(log: Path) -> tuple[Views, list[str]]:
    """The views of the experiment, timed from the log's first second, and the pages by number."""
    parts: list[Events] = []
    for batch in read_history([log], [], [], Settings()):
        if len(views := batch.events[batch.events.kind == Kind.VIEW]):
            parts.append(views)
            if views.time.min() > parts[0].time.min() + TRAINING_S + HORIZON_S:
                break
    events = Events.concat([Events.of([]), *parts])
    if not len(events) or np.ptp(events.time) < TRAINING_S + HORIZON_S:
        raise PagecastError(f"{log}: the experiment needs {TRAINING_S + HORIZON_S:,} s of views")
    names, page = np.unique(events.page, return_inverse=True)
    visitor = np.unique(events.visitor, return_inverse=True)[1]
    time = events.time - events.time.min()
    return Views(time, visitor.astype(np.uint64), page.astype(np.uint64)), names.tolist()


def visit_counts(chain: Chain, later: Clicks, names: list[str]) -> Chapter:
    """The paper's Table 2, for each of the pages most clicked to."""
    moves = chain.moves(chain.probabilities(HORIZON_S))
    rows: list[list[Cell]] = []
    rates = []
    for target in np.argsort(-chain.clicks.sum(axis=0), kind="stable")[:BUSIEST]:
        page, sources = chain.pages[target], chain.clicks[:, target] > 0
        predicted, leaving = moves[sources, target], later.source == chain.pages[sources, None]
        left, arrived = leaving.sum(axis=1), (leaving & (later.target == page)).sum(axis=1)
        rates.append((error_rate(predicted, arrived), error_rate(predicted, left)))
        counts = [len(predicted), int(predicted.sum()), int(arrived.sum())]
        rows.append(
            [names[page], *counts, percent(rates[-1][0]), int(left.sum()), percent(rates[-1][1])]
        )
    by_arrivals, by_departures = map(percent, np.mean(rates, axis=0).tolist())
    rows.append(["mean", None, None, None, by_arrivals, None, by_departures])
    columns = ["page", "sources", "predicted", "arrived", "error rate", "left", "error rate"]
    note = (
        "The paper's text counts the clicks that arrived at the page from each source; its Table 2 "
        "agrees with its Table 1 only if it counts all that left each source. It reports 34.4%."
    )
    return Chapter("Visit counts", [Text(note), Grid(f"In the next {HORIZON_S} s", columns, rows)])


def next_pages(chain: Chain, later: Clicks, names: list[str]) -> Chapter:
    """The paper's Table 1, for each of the pages most clicked from."""
    rows: list[list[Cell]] = []
    for source in np.argsort(-chain.clicks.sum(axis=1), kind="stable")[:BUSIEST]:
        page = int(chain.pages[source])
        if guess := chain.next_page(page, HORIZON_S):
            targets = later.target[later.source == page]
            right = int(np.sum(targets == guess[0]))
            rows.append([names[page], names[guess[0]], guess[1], f"{right} of {len(targets)}"])
    columns = ["page", "predicted", "within s", "clicks that went there"]
    return Chapter("Next page", [Grid(f"In the next {HORIZON_S} s", columns, rows)])


def scaling(chain: Chain, clicks: Clicks) -> Chapter:
    """The paper's Figures 4 and 5."""

    def cost(chain: Chain, t_s: int) -> list[Cell]:
        runs = repeat(partial(chain.probabilities, t_s), timer=process_time, number=1, repeat=3)
        return [chain.steps(t_s), 1000 * min(runs)]

    by_time = [[t_s, *cost(chain, t_s)] for t_s in (10, 60, 300, 600, 1800, 3600)]
    prefixes = [clicks[clicks.time < TRAINING_S / parts] for parts in (16, 8, 4, 2, 1)]
    chains = [Chain.fit(prefix, MAX_PAGES) for prefix in prefixes]
    by_pages = [[len(smaller.pages), *cost(smaller, 10)] for smaller in chains]
    note = "The paper's cost grows linearly with t. Here the power is taken by squaring: log t."
    return Chapter(
        "Scaling",
        [
            Text(note),
            Grid(f"P(t) for {len(chain.pages)} pages", ["t in s", "n", "CPU ms"], by_time),
            Grid("P(10 s), trained on ever more of the log", ["pages", "n", "CPU ms"], by_pages),
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    try:
        views, names = read_views(parser.parse_args().log)
    except (PagecastError, OSError) as error:
        parser.exit(1, f"{error}\n")
    clicks = Clicks.of(views[views.time < TRAINING_S + HORIZON_S])
    earlier, later = clicks[clicks.time < TRAINING_S], clicks[clicks.time >= TRAINING_S]
    chain = Chain.fit(earlier, MAX_PAGES)
    tables = visit_counts(chain, later, names), next_pages(chain, later, names)
    print_chapters([*tables, scaling(chain, earlier)])


if __name__ == "__main__":
    main()

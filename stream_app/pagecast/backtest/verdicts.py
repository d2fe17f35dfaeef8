"""Whether pagecast wins or loses against the best baseline, and whether chance could explain it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, sqrt
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import stdtrit

from pagecast.backtest.baselines import PRODUCT, best_baseline, label
from pagecast.report.blocks import Block, Cell, Grid, Text
from pagecast_models.core.arrays import Floats

Outcome: TypeAlias = Literal["wins", "loses", "ties", "too little to judge"]

LEAST_EVIDENCE = 20
CONFIDENCE = 0.95
RESAMPLES = 500
WIDEST_TIE = 2  # an interval that holds 1, and whose ends are further apart, shows nothing


@dataclass(frozen=True)
class Comparison:
    """Each model's loss on the same cases, which are in order of time."""

    part: str  # such as "Visits"
    name: str  # such as "deviance of busy pages at 1 min"
    losses: Mapping[str, Floats]  # by model; never negative, and lower is better
    evidence: int  # how many things happened that could tell the models apart
    unit: str  # of the evidence, such as "clicks"
    power: float = 1  # the score is the mean loss to this power: 0.5 for an RMSE
    least_evidence: int = LEAST_EVIDENCE


@dataclass(frozen=True)
class PartVerdict:
    part: str
    comparison: str
    outcome: Outcome
    evidence: int
    unit: str
    baseline: str | None = None  # the best, in hindsight
    ratio: float | None = None  # pagecast's score over the baseline's
    low: float | None = None
    high: float | None = None  # None if it has no bound


def judge(comparison: Comparison) -> PartVerdict:
    losses, about = comparison.losses, (comparison.part, comparison.name)
    evidence = comparison.evidence, comparison.unit
    best = best_baseline({model: float(loss.sum()) for model, loss in losses.items()})
    if best is None or comparison.evidence < comparison.least_evidence or len(losses[best]) < 3:
        return PartVerdict(*about, "too little to judge", *evidence, best)

    share, low, high = _share_of_loss(losses[PRODUCT], losses[best])
    ratios = [(x / (1 - x)) ** comparison.power if x < 1 else None for x in (share, low, high)]
    outcome: Outcome = "wins" if high < 0.5 else "loses" if low > 0.5 else "ties"
    _, least, most = ratios
    if outcome == "ties" and (least is None or most is None or most > WIDEST_TIE * least):
        outcome = "too little to judge"
    return PartVerdict(*about, outcome, *evidence, best, *ratios)


def _share_of_loss(ours: Floats, theirs: Floats) -> tuple[float, float, float]:
    """Our share of the two models' total loss, and its confidence interval.

    Neighbouring cases are alike, so whole runs of them are resampled: the circular block bootstrap
    of Politis and Romano. Student's t allows for there being few blocks.
    """
    cases = np.stack([ours, ours + theirs])
    if not cases[1].any():
        return 0.5, 0.5, 0.5
    length = int(sqrt(len(ours)))
    blocks = ceil(len(ours) / length)
    sums = np.cumsum(np.hstack([cases, cases[:, :length]]), axis=1)
    starts = np.random.default_rng(0).integers(len(ours), size=(RESAMPLES, blocks))
    own, both = (sums[:, starts + length] - sums[:, starts]).sum(axis=2)
    spread = np.std(np.divide(own, both, np.full(RESAMPLES, 0.5), where=both > 0))
    margin = float(spread * stdtrit(blocks - 1, (1 + CONFIDENCE) / 2))
    share = float(ours.sum() / cases[1].sum())
    return share, max(share - margin, 0), min(share + margin, 1)


def overall(verdicts: Sequence[PartVerdict]) -> Outcome:
    """The verdict on a part, from those on its comparisons."""
    count = Counter(verdict.outcome for verdict in verdicts)
    if count["wins"] != count["loses"]:
        return "wins" if count["wins"] > count["loses"] else "loses"
    return "ties" if count["wins"] or count["ties"] else "too little to judge"


def summary(verdicts: Sequence[PartVerdict]) -> list[Block]:
    """A sentence on each part, which names every comparison that a baseline won."""
    blocks: list[Block] = []
    for part in dict.fromkeys(verdict.part for verdict in verdicts):
        own = [verdict for verdict in verdicts if verdict.part == part]
        outcome, lost = overall(own), [verdict for verdict in own if verdict.outcome == "loses"]
        if not any(verdict.baseline for verdict in own):
            text = "no baseline was run."
        elif outcome == "too little to judge":
            most = max(own, key=lambda verdict: verdict.evidence)
            text = f"too little to judge, from {most.evidence:,} {most.unit}."
        else:
            count = Counter(verdict.outcome for verdict in own)
            text = f"pagecast {outcome} ({count['wins']} won, {len(lost)} lost, of {len(own)})."
            text += "".join(
                f" It loses to {label(v.baseline or '')} on {v.comparison}." for v in lost
            )
        blocks.append(Text(f"{part}: {text}", warning=bool(lost)))
    return blocks


def table(verdicts: Sequence[PartVerdict]) -> Grid:
    def row(verdict: PartVerdict) -> list[Cell]:
        ratio, low, high = (
            "∞" if x is None else f"{x:.2f}" for x in (verdict.ratio, verdict.low, verdict.high)
        )
        judged = verdict.low is not None or verdict.outcome == "loses"
        return [
            f"{verdict.part}: {verdict.comparison}",
            verdict.outcome,
            *([ratio, f"{low} to {high}"] if judged else [None, None]),
            f"{verdict.evidence:,} {verdict.unit}",
            verdict.baseline and label(verdict.baseline),
        ]

    return Grid(
        "pagecast's score over the best baseline's (lower is better; 1 is a tie)",
        ["", "verdict", "ratio", f"{CONFIDENCE:.0%} interval", "evidence", "best baseline"],
        list(map(row, verdicts)),
    )

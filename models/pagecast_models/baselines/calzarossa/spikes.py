"""Finding spikes, taking them out, and predicting them."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage, special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from pagecast_models.core.arrays import Bools, Floats, Ints

MAD_LIMIT = 3.5
Z_LIMIT = 3.0
LEAST_SPIKES = 5  # to fit a classifier
FEATURES = ("sin(time)", "cos(time)", "previous count", "previous rise")
SHAPES = ("single", "tailing", "fronting", "split")


def mad_limits(counts: Floats, period: int) -> Floats:
    """For each step of the period, the count above which it is a spike. NaN is left out.

    The spread is at least that of counting noise, or any event in a sparse series would be one.
    """
    known = ~np.isnan(counts)
    phases = [counts[phase::period][known[phase::period]] for phase in range(period)]
    phases = [phase if len(phase) else counts[known] for phase in phases]
    median = np.array([np.median(phase) for phase in phases])
    spread = np.array([stats.median_abs_deviation(phase, scale="normal") for phase in phases])
    limits: Floats = median + MAD_LIMIT * np.maximum(spread, np.sqrt(median + 1))
    return limits


def z_limit(counts: Floats) -> float:
    return float(counts.mean() + Z_LIMIT * counts.std())


def interpolate(counts: Floats, unwanted: Bools) -> Floats:
    """`counts` with a straight line between the neighbours of each unwanted run."""
    if unwanted.all():
        return np.zeros(len(counts))
    return np.interp(np.arange(len(counts)), np.flatnonzero(~unwanted), counts[~unwanted])


def shapes(counts: Floats, spikes: Bools) -> dict[str, int]:
    """How many runs of spikes peak early (tailing), late (fronting) or twice (split)."""

    def shape(run: Floats) -> str:
        if len(run) == 1:
            return "single"
        if (np.diff(np.sign(np.diff(run))) > 1).any():
            return "split"
        return "tailing" if run.argmax() < len(run) / 2 else "fronting"

    found = Counter(shape(counts[run]) for run in ndimage.find_objects(ndimage.label(spikes)[0]))
    return {name: found[name] for name in SHAPES}


@dataclass(frozen=True)
class SpikeModel:
    """A logistic regression on the time, the previous count and the rise that led to it."""

    period: int
    intercept: float
    weights: Floats
    size: float  # how far a spike stands above its neighbours, on average

    @classmethod
    def fit(cls, counts: Floats, spikes: Bools, period: int) -> Self:
        """With too few spikes to learn from, the probability is their share."""
        size = float((counts - interpolate(counts, spikes))[spikes].sum() / max(spikes.sum(), 1))
        if spikes[2:].sum() < LEAST_SPIKES:
            share = (spikes.sum() + 0.5) / (len(spikes) + 1)
            return cls(period, float(special.logit(share)), np.zeros(len(FEATURES)), size)
        features = _features(np.arange(2, len(counts)), counts[1:-1], counts[:-2], period)
        scaler = StandardScaler().fit(features)
        fitted = LogisticRegression().fit(scaler.transform(features), spikes[2:])
        weights = fitted.coef_[0] / scaler.scale_
        return cls(period, float(fitted.intercept_[0] - weights @ scaler.mean_), weights, size)

    def probability(self, step: Ints, previous: Floats, earlier: Floats) -> Floats:
        features = _features(step, previous, earlier, self.period)
        chance: Floats = special.expit(self.intercept + features @ self.weights)
        return chance


def _features(step: Ints, previous: Floats, earlier: Floats, period: int) -> Floats:
    angle = 2 * np.pi * step / period
    return np.column_stack([np.sin(angle), np.cos(angle), previous, previous - earlier])

"""A softmax over the candidates, learned online by log loss.

A candidate's score is its log prior, plus a small network of its features, plus hashed weights for
single pages and links: the "wide and deep" model of Cheng and others (2016).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Bools, Ints, Singles
from pagecast_models.next_page.choices import Choices
from pagecast_models.next_page.features import START_WEIGHTS
from pagecast_models.next_page.hashing import mix, uniform

HIDDEN = 64  # units
FEWEST_CROSSES, MOST_CROSSES, CROSSES_A_PAGE = 2**10, 2**16, 128  # hashed weights
STEP, OUTPUT_STEP, CROSS_STEP = 0.003, 0.006, 0.025  # learning rates
STEPS_TO_SETTLE, MOST_STEPS = 1000, 10_000  # the network's rates fall between these steps
BATCH = 16  # clicks a step
COVARIANCE_EVERY, WHITEN_EVERY = 4, 32  # steps
WHITENING_RIDGE = 0.01  # added to the covariance's eigenvalues
CROSS_PRIOR = 0.1  # added to AdaGrad's sums
SQUARES_PRIOR = 1e-3  # added to RMSProp's divisor
# A running average weighs all steps alike at first, and then gives the latest at least this share.
MEAN_RATE, COVARIANCE_RATE, SQUARES_RATE, AVERAGING_RATE = 0.001, 0.01, 0.002, 0.005


@dataclass
class Network:
    """One hidden layer. The last row of `inner` is a linear model beside it."""

    inner: Singles  # [HIDDEN + 1, feature]
    outer: Singles  # [2, HIDDEN]: each unit's bias, and its weight in the score

    def run(self, inputs: Singles) -> tuple[Singles, Singles]:
        """The hidden units and the score, for [feature, candidate] inputs."""
        sums = self.inner @ inputs
        hidden = sums[:-1]
        hidden += self.outer[0, :, None]
        np.maximum(hidden, 0, out=hidden)
        return hidden, self.outer[1] @ hidden + sums[-1]


@dataclass
class Ranker:
    """Trained by RMSProp on whitened features, since they are highly correlated.

    Answers use a running average of the weights (Polyak averaging), which is less noisy.
    """

    latest: Network
    averaged: Network
    squares: Network  # of the gradients
    mean: Singles
    covariance: Singles
    whitening: Singles
    crosses: Singles  # [2, a power of 2]: hashed weights, and their AdaGrad sums
    steps: int = 0

    @classmethod
    def of(cls, features: int) -> Self:
        spread = uniform(mix(np.arange(HIDDEN + 1)[:, None], np.arange(features))) * 2 - 1
        inner = (spread * np.sqrt(3 / features)).astype(np.float32)
        inner[-1] = 0
        inner[-1, : len(START_WEIGHTS)] = START_WEIGHTS
        outer = np.zeros((2, HIDDEN), np.float32)
        return cls(
            latest=Network(inner, outer),
            averaged=Network(inner.copy(), outer.copy()),
            squares=Network(inner * 0, outer.copy()),
            mean=np.zeros(features, np.float32),
            covariance=np.eye(features, dtype=np.float32),
            whitening=np.eye(features, dtype=np.float32),
            crosses=np.zeros((2, FEWEST_CROSSES), np.float32),
        )

    def predict(self, choices: Choices) -> Singles:
        """[view, candidate]: the probability of each, given a click."""
        inputs = choices.features.reshape(len(self.mean), -1) - self.mean[:, None]
        _, score = self.averaged.run(inputs)
        offset = choices.prior + self.crosses[0].take(self._slots(choices)).sum(axis=0)
        return _softmax(offset + score.reshape(offset.shape), choices.offered)

    def learn(self, choices: Choices, chosen: Ints) -> None:
        """Take the column that each visitor chose."""
        slots = self._slots(choices)
        for start in range(0, len(chosen), BATCH):
            part = slice(start, start + BATCH)
            offset = choices.prior[part] + self.crosses[0].take(slots[:, part]).sum(axis=0)
            error = self._step(
                choices.features[:, part], offset, choices.offered[part], chosen[part]
            )
            at, error = slots[:, part].ravel(), np.concatenate([error] * len(slots))
            np.add.at(self.crosses[1], at, error * error)
            np.subtract.at(
                self.crosses[0],
                at,
                CROSS_STEP * error / np.sqrt(self.crosses[1].take(at) + CROSS_PRIOR),
            )

    def decayed(self, keep: float) -> Self:
        return replace(self, crosses=self.crosses * np.float32(keep))

    def make_room(self, pages: int) -> None:
        """A slot is the top bits of a hash, so splitting each in two changes no answer."""
        while self.crosses.shape[1] < min(CROSSES_A_PAGE * pages, MOST_CROSSES):
            self.crosses = self.crosses.repeat(2, axis=1)

    def _slots(self, choices: Choices) -> Ints:
        unused_bits = 65 - self.crosses.shape[1].bit_length()
        return (choices.crosses >> np.uint64(unused_bits)).view(np.int64)

    def _step(self, features: Singles, offset: Singles, offered: Bools, chosen: Ints) -> Singles:
        """One step of the network. Returns the loss's gradient in each candidate's score."""
        self.steps += 1
        latest, steps = self.latest, self.steps
        inputs = features.reshape(len(features), -1)
        self.mean += max(1 / steps, MEAN_RATE) * (inputs.mean(axis=1) - self.mean)
        inputs = inputs - self.mean[:, None]
        hidden, score = latest.run(inputs)
        error = _softmax(offset + score.reshape(offset.shape), offered).ravel()
        self._whiten(inputs, error / np.float32(len(chosen)))
        error[np.arange(len(chosen)) * offset.shape[1] + chosen] -= 1

        active, weighted = (hidden > 0).astype(np.float32), inputs * error
        units = latest.outer[1, :, None] * (active @ weighted.T)
        inner = np.vstack([units, inputs @ error]) @ self.whitening
        outer = np.array([latest.outer[1] * (active @ error), hidden @ error])
        size = (1 + min(steps, MOST_STEPS) / STEPS_TO_SETTLE) ** -0.5
        latest.inner -= size * STEP * _scaled(inner, self.squares.inner, steps) @ self.whitening
        latest.outer -= size * OUTPUT_STEP * _scaled(outer, self.squares.outer, steps)
        share = max(5 / (steps + 5), AVERAGING_RATE)
        self.averaged.inner += share * (latest.inner - self.averaged.inner)
        self.averaged.outer += share * (latest.outer - self.averaged.outer)
        return error

    def _whiten(self, inputs: Singles, weight: Singles) -> None:
        if self.steps % COVARIANCE_EVERY == 1:
            share = max(COVARIANCE_EVERY / (self.steps + COVARIANCE_EVERY), COVARIANCE_RATE)
            self.covariance += share * ((inputs * weight) @ inputs.T - self.covariance)
        if self.steps % WHITEN_EVERY == 1:
            values, vectors = np.linalg.eigh(self.covariance)
            self.whitening = (vectors / np.sqrt(np.abs(values) + WHITENING_RIDGE)) @ vectors.T


def _softmax(scores: Singles, offered: Bools) -> Singles:
    scores = np.where(offered, scores, -np.inf)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares: Singles = odds / odds.sum(axis=1, keepdims=True)
    return shares


def _scaled(gradient: Singles, squares: Singles, steps: int) -> Singles:
    """The gradient over its running size, which is updated in place."""
    squares += max(1 / steps, SQUARES_RATE) * (gradient * gradient - squares)
    scaled: Singles = np.divide(gradient, np.sqrt(squares) + SQUARES_PRIOR)
    return scaled

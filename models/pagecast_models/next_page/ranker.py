"""A softmax over candidates, learned online: it corrects a prior by what the features add."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Bools, Ints
from pagecast_models.next_page.choices import Choices
from pagecast_models.next_page.features import START_WEIGHTS
from pagecast_models.next_page.hashing import mix, uniform
from pagecast_models.stats.trails import Singles

HIDDEN = 64
CROSS_BITS = 16
STEP, OUTPUT_STEP, CROSS_STEP = 0.003, 0.006, 0.025
STEPS_TO_SETTLE, MOST_STEPS = 1000, 10_000  # the step shrinks between these, and then no more
BATCH = 16
WHITEN_EVERY = 32
RIDGE = 0.01


@dataclass
class Network:
    """One hidden layer. The last row of `inner` is a linear model beside it."""

    inner: Singles  # [HIDDEN + 1, feature]
    outer: Singles  # [2, HIDDEN]: each unit's bias, and its weight in the score

    def run(self, inputs: Singles) -> tuple[Singles, Singles]:
        """The hidden units and the score, for [feature, candidate] inputs."""
        sums = self.inner @ inputs
        hidden = np.maximum(sums[:-1] + self.outer[0, :, None], 0)
        return hidden, self.outer[1] @ hidden + sums[-1]


@dataclass
class Ranker:
    """RMSProp on whitened features, which are much alike; answers use the averaged weights."""

    latest: Network
    averaged: Network
    squares: Network  # of the gradients
    mean: Singles
    covariance: Singles
    whitening: Singles
    crosses: Singles  # [2, 2 ** CROSS_BITS]: hashed weights, and their AdaGrad sums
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
            crosses=np.zeros((2, 1 << CROSS_BITS), np.float32),
        )

    def predict(self, choices: Choices) -> Singles:
        """[view, candidate]: the probability of each, given a click."""
        inputs = choices.features.reshape(len(self.mean), -1) - self.mean[:, None]
        _, score = self.averaged.run(inputs)
        offset = choices.prior + self.crosses[0].take(_slots(choices)).sum(axis=0)
        return _softmax(offset + score.reshape(offset.shape), choices.offered)

    def learn(self, choices: Choices, chosen: Ints) -> None:
        """Take the column that each visitor chose."""
        slots = _slots(choices)
        for start in range(0, len(chosen), BATCH):
            part = slice(start, start + BATCH)
            offset = choices.prior[part] + self.crosses[0].take(slots[:, part]).sum(axis=0)
            error = self._step(
                choices.features[:, part], offset, choices.offered[part], chosen[part]
            )
            at, error = slots[:, part].ravel(), np.concatenate([error] * len(slots))
            np.add.at(self.crosses[1], at, error * error)
            np.subtract.at(
                self.crosses[0], at, CROSS_STEP * error / np.sqrt(self.crosses[1].take(at) + 0.1)
            )

    def decay(self, keep: float) -> None:
        self.crosses *= keep

    def _step(self, features: Singles, offset: Singles, offered: Bools, chosen: Ints) -> Singles:
        """One step of the network. Returns the loss's gradient in each candidate's score."""
        self.steps += 1
        latest, steps = self.latest, self.steps
        inputs = features.reshape(len(features), -1)
        self.mean += max(1 / steps, 0.001) * (inputs.mean(axis=1) - self.mean)
        inputs = inputs - self.mean[:, None]
        hidden, score = latest.run(inputs)
        error = _softmax(offset + score.reshape(offset.shape), offered).ravel()
        self._whiten(inputs, error / np.float32(len(chosen)))
        error[np.arange(len(chosen)) * offset.shape[1] + chosen] -= 1

        back = np.vstack([latest.outer[1, :, None] * error * (hidden > 0), error])
        inner = back @ inputs.T @ self.whitening
        outer = np.array([back[:-1].sum(axis=1), hidden @ error])
        size = (1 + min(steps, MOST_STEPS) / STEPS_TO_SETTLE) ** -0.5
        latest.inner -= size * STEP * _scaled(inner, self.squares.inner, steps) @ self.whitening
        latest.outer -= size * OUTPUT_STEP * _scaled(outer, self.squares.outer, steps)
        share = max(5 / (steps + 5), 0.005)
        self.averaged.inner += share * (latest.inner - self.averaged.inner)
        self.averaged.outer += share * (latest.outer - self.averaged.outer)
        return error

    def _whiten(self, inputs: Singles, weight: Singles) -> None:
        if self.steps % 4 == 1:
            share = max(4 / (self.steps + 4), 0.01)
            self.covariance += share * ((inputs * weight) @ inputs.T - self.covariance)
        if self.steps % WHITEN_EVERY == 1:
            values, vectors = np.linalg.eigh(self.covariance)
            self.whitening = (vectors / np.sqrt(np.abs(values) + RIDGE)) @ vectors.T


def _slots(choices: Choices) -> Ints:
    return (choices.crosses >> np.uint64(64 - CROSS_BITS)).view(np.int64)


def _softmax(scores: Singles, offered: Bools) -> Singles:
    scores = np.where(offered, scores, -np.inf)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares: Singles = odds / odds.sum(axis=1, keepdims=True)
    return shares


def _scaled(gradient: Singles, squares: Singles, steps: int) -> Singles:
    """The gradient over its running size, which is updated in place."""
    squares += max(1 / steps, 0.002) * (gradient * gradient - squares)
    scaled: Singles = np.divide(gradient, np.sqrt(squares) + 1e-3)
    return scaled

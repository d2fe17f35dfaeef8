"""Direct multi-step regression: a set of weights for each horizon, learned as the truth arrives."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.decay import decay
from pagecast_models.core.ridge import Ridge
from pagecast_models.series.forecast import STEPS
from pagecast_models.series.horizons import ANCHORS, OVERLAP, TO_ALL_STEPS

EACH = np.arange(len(ANCHORS))
LEVERAGE = 2
SOLVE_EVERY = 12
SETTLED = 200  # examples, before which every one is worth a new solution


@dataclass
class Pending:
    """What was known at each of the last forecasts, kept until its step has happened."""

    rows: Floats = field(default_factory=lambda: np.zeros(0))
    issued: int = 0

    def push(self, rows: Floats) -> None:
        """Take a row for each coming step. Call it once a step."""
        if not self.issued:
            self.rows = np.zeros((STEPS, len(ANCHORS), rows.shape[1]))
        self.rows[self.issued % STEPS] = rows[ANCHORS]
        self.issued += 1

    def due(self) -> Floats:
        """The row of each anchor that was about the step now ending; zeros if there was none."""
        rows: Floats = self.rows[(self.issued - 1 - ANCHORS) % STEPS, EACH]
        return rows

    def clear(self) -> None:
        self.rows[:] = 0


@dataclass
class Regression:
    """A ridge regression for each anchor, of a count's difference from a first guess."""

    pending: Pending = field(default_factory=Pending)
    ridge: Ridge = field(default_factory=lambda: Ridge.of(0))
    squares: Floats = field(default_factory=lambda: np.zeros(len(ANCHORS)))  # of the targets
    examples: Floats = field(default_factory=lambda: np.zeros(len(ANCHORS)))
    learned: Floats = field(default_factory=lambda: np.zeros(0))
    waiting: list[Floats] = field(default_factory=list)  # examples not yet in the ridge
    learned_steps: int = 0

    def forecast(self, features: Floats, guess: Floats, weight: Floats) -> Floats:
        """`features` has a row for each coming step. `weight` is what each row's error matters."""
        size = features.shape[1]
        if not self.pending.issued:
            self.ridge = Ridge.of(size, ANCHORS.shape)
            self.learned = np.zeros((STEPS, size))
        self.pending.push(np.concatenate((features, guess[:, None], weight[:, None]), axis=1))
        result: Floats = guess + np.vecdot(features, self.learned)
        return result

    def learn(self, count: float, stiffness: float, half_life: float) -> None:
        """The guess weighs as much as `stiffness` examples whose features are as large as noise."""
        due = self.pending.due()
        if not due[:, -1].any():  # no row has any weight
            return
        due[:, -2] = count - due[:, -2]  # the column of the guess now holds the target
        self.waiting.append(due)
        self.learned_steps += 1
        if self.learned_steps <= SETTLED or len(self.waiting) >= SOLVE_EVERY:
            self._absorb(decay(len(self.waiting), half_life))
            self._solve(stiffness)

    def _absorb(self, keep: float) -> None:
        """Rows with unusually large features count for less, or a few bursts would decide all."""
        batch, self.waiting = np.array(self.waiting).swapaxes(0, 1), []
        x, y, weight = batch[..., :-2], batch[..., -2], batch[..., -1]
        energy, examples = weight * np.vecdot(x, x), self.examples[:, None]
        typical = self.ridge.gram.trace(axis1=1, axis2=2) + self.squares
        typical = typical[:, None] / np.maximum(examples, 1)
        weight = weight / (1 + energy / (LEVERAGE * typical + energy / (examples + 1) + 1e-9))
        self.ridge.learn(x, y, weight, keep)
        self.squares = keep * self.squares + np.vecdot(weight, y * y)
        self.examples = keep * self.examples + (weight > 0).sum(1)

    def _solve(self, stiffness: float) -> None:
        penalties = stiffness * OVERLAP * self.squares / np.maximum(self.examples, 1)
        self.learned = TO_ALL_STEPS @ self.ridge.solve((penalties + jitter(self.ridge))[:, None])


def jitter(ridge: Ridge) -> Floats:
    """The least penalty at which the equations can be solved, even if features repeat or are 0."""
    least: Floats = 1e-7 * ridge.gram.trace(axis1=-2, axis2=-1) + 1e-9
    return least

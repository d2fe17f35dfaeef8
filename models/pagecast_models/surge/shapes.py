"""Project a count a few minutes ahead by asking which shape its last minutes have.

Each shape is a course over past and coming minutes: level, growing, stepped up, fading, or a blip.
Given their sum, the past counts are multinomial in the shape, which weighs the shapes whatever
the page's size.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import exp, log, sqrt

import numpy as np
from scipy.special import ndtr

from pagecast_models.core.arrays import Floats

PAST, AHEAD = 8, 5  # minutes
DAMPING = 0.9  # growth is assumed to slow by this much a minute


def _families() -> Iterator[tuple[float, list[Floats]]]:
    """Each family's prior weight, and its members."""
    minute = np.arange(1 - PAST, AHEAD + 1)
    future = minute > 0
    damped = np.where(future, DAMPING * (1 - DAMPING**minute) / (1 - DAMPING), minute)
    heights = (2, 4, 10, 40, 400)
    yield 0.80, [np.ones(len(minute))]
    yield 0.05, [rate**damped for rate in (0.6, 0.8, 0.92, 1.08)]
    yield (
        0.05,
        [
            rate ** np.maximum(damped, -ago)
            for rate in (1.2, 1.45, 1.8, 2.5)
            for ago in range(3, PAST)
        ],
    )
    yield 0.03, [np.where(minute > -ago, h, 1.0) for h in heights for ago in range(2, PAST)]
    yield (
        0.07,
        [
            np.where((minute > -ago) & (minute <= length - ago), h, 1.0)
            for h in heights
            for ago in range(1, PAST + 1)
            for length in range(1, min(ago, 2) + 1)
            if (ago, length) != (2, 2)
        ],
    )


_COURSES = np.array([course for _, family in _families() for course in family])
_COURSES /= _COURSES[:, :PAST].sum(axis=1, keepdims=True)
_LOG_PRIOR = np.log([weight / len(family) for weight, family in _families() for _ in family])
_LOG_PAST = np.log(_COURSES[:, :PAST])
_LOG_AHEAD = np.log(_COURSES[:, PAST:])
_LOG_MEAN_AHEAD = np.log(_COURSES[:, PAST:].mean(axis=1))


@dataclass(frozen=True)
class Projection:
    course: Floats  # the count in each coming minute
    now: float  # the count a minute at present, less its noise
    _weights: Floats
    _log_means: Floats
    _spread: float

    @property
    def rate(self) -> float:
        return float(self.course.sum()) / AHEAD

    def chance_above(self, rate: float) -> float:
        """That the coming minutes average more than `rate`."""
        return float(self._weights @ ndtr((self._log_means - np.log(rate)) / self._spread))


def project(counts: Floats, dispersion: float) -> Projection:
    """`counts` are the last PAST minutes, oldest first; `dispersion` is variance over mean."""
    total = max(float(counts.sum()), 0.1)
    # No real count follows a shape to better than a few percent, however large it is.
    dispersion += 0.01 * total / PAST
    scores = _LOG_PRIOR + _LOG_PAST @ counts / dispersion
    weights = np.exp(scores - scores.max())
    weights /= weights.sum()
    return Projection(
        total * np.exp(weights @ _LOG_AHEAD),
        total * exp(weights @ _LOG_PAST[:, -1]),
        weights,
        log(total) + _LOG_MEAN_AHEAD,
        sqrt(2 * dispersion / total),
    )

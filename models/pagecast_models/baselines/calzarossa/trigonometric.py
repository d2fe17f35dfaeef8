"""Trigonometric polynomials, fitted by least squares."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Trigonometric:
    period: int
    coefficients: Floats  # the intercept, the cosines, then the sines
    explained: float  # the share of the fitted values' variance

    @classmethod
    def fit(cls, values: Floats, period: int, degree: int) -> Self:
        terms = _terms(np.arange(len(values)), period, degree)
        coefficients = np.linalg.lstsq(terms, values, rcond=1e-8)[0].astype(float)
        missed = np.var(values - terms @ coefficients) / max(float(values.var()), 1e-12)
        return cls(period, coefficients, float(1 - missed))

    @classmethod
    def simplest(cls, values: Floats, period: int, max_degree: int = 12) -> Self:
        """The lowest degree that explains nine tenths of what the highest does."""
        degrees = range(1, min(max_degree, period // 2) + 1)
        fits = [cls.fit(values, period, degree) for degree in degrees]
        return next((fit for fit in fits if fit.explained >= 0.9 * fits[-1].explained), fits[0])

    @property
    def degree(self) -> int:
        return len(self.coefficients) // 2

    def __call__(self, steps: Ints) -> Floats:
        return _terms(steps, self.period, self.degree) @ self.coefficients


def _terms(steps: Ints, period: int, degree: int) -> Floats:
    angles = np.outer(steps, np.arange(1, degree + 1)) * (2 * np.pi / period)
    return np.column_stack([np.ones(len(steps)), np.cos(angles), np.sin(angles)])

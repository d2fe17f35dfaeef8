"""Periods, from the power spectrum of the autocorrelation."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage, signal
from statsmodels.tsa.stattools import acf

from pagecast_models.core.arrays import Floats

FALSE_PEAK = 1e-4  # the chance that noise alone shows a period
LEAST_CYCLES = 3
NEIGHBOURS = 61  # frequencies whose median is the noise under a peak


@dataclass(frozen=True)
class Peak:
    period: float  # steps
    share: float  # of the variance


@dataclass(frozen=True)
class Spectrum:
    autocorrelation: Floats  # by lag, from 0
    frequencies: Floats  # cycles a step
    shares: Floats  # of the variance, in the three frequencies over which the window spreads each
    peaks: list[Peak]  # strongest first

    @classmethod
    def of(cls, counts: Floats) -> Self:
        """`counts` must vary. Its periodogram is the Fourier transform of its autocorrelation."""
        frequencies, power = signal.periodogram(counts, window="hann", detrend="linear")
        power = power / max(power.sum(), 1e-300)
        noise = ndimage.median_filter(power, NEIGHBOURS, mode="mirror") / np.log(2)
        height = np.maximum(noise * np.log(len(power) / FALSE_PEAK), 1e-3)
        padded = np.append(power, 0)  # so that a period of two steps can be a peak
        found, _ = signal.find_peaks(padded, np.append(height, 1), distance=3)
        shares, peaks = np.convolve(power, np.ones(3), "same"), []
        for at in found[found >= LEAST_CYCLES]:
            lobe = slice(at - 1, at + 2)
            frequency = np.average(frequencies[lobe], weights=power[lobe])
            peaks.append(Peak(float(1 / frequency), float(shares[at])))
        peaks.sort(key=lambda peak: -peak.share)
        return cls(acf(counts, nlags=len(counts) // 2), frequencies, shares, peaks)

    @property
    def period(self) -> int | None:
        """The strongest period, or the longer one of which that is only a harmonic."""
        lags = [round(peak.period) for peak in self.peaks]
        if not lags:
            return None
        best = lags[0]
        for lag in sorted(lags):
            if lag > best and self.autocorrelation[lag] > self.autocorrelation[best] + 0.1:
                best = lag
        return best

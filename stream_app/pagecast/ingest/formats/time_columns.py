"""Columns of times. Each hour is parsed once, and the digits after it are added as numbers."""

import re
from collections.abc import Sequence
from datetime import tzinfo
from functools import partial
from math import nan

import numpy as np

from pagecast.ingest.formats.times import time_or_nan
from pagecast.ingest.memo import Memo
from pagecast_models.core.arrays import Floats
from pagecast_models.core.sorting import run_starts
from pagecast_models.core.units import HOUR_S

REPEATS = 64  # a time that is on so many lines is quicker to look up

_PAST_THE_HOUR = re.compile(r"(?<=\d:)\d\d:\d\d(\.\d{1,6})?(?![\d:.,])")
_LARGEST = np.frombuffer(b"59:59.999999", np.uint8)
_SMALLEST = np.frombuffer(b"00:00.000000", np.uint8)
_SECONDS = np.array([600, 60, 0, 10, 1, 0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6])


class Times:
    """What `time_or_nan` gives, to the microsecond."""

    def __init__(self, zone: tzinfo, day_first: bool | None) -> None:
        self.of_text = Memo(partial(time_or_nan, zone=zone, day_first=day_first))

    def column(self, texts: Sequence[str]) -> Floats:
        sample = texts[::REPEATS]
        times = self._by_the_hour(texts) if len(set(sample)) == len(sample) else None
        if times is None:
            return self.of_text.column(texts, float)
        if len(others := np.flatnonzero(np.isnan(times))):
            times[others] = self.of_text.column([texts[row] for row in others.tolist()], float)
        return times

    def _by_the_hour(self, texts: Sequence[str]) -> Floats | None:
        """NaN where a time is laid out unlike the first. None unless all are equally long."""
        if not texts or not (found := _PAST_THE_HOUR.search(texts[0])):
            return None
        (start, end), joined = found.span(), "".join(texts)
        if not joined.isascii() or set(map(len, texts)) != {len(texts[0])}:
            return None
        letters = np.frombuffer(bytearray(joined, "ascii"), np.uint8).reshape(len(texts), -1)
        smallest, largest = _SMALLEST[: end - start], _LARGEST[: end - start]
        digits = letters[:, start:end] - smallest
        letters[:, start:end] = smallest

        hours = letters.view(f"S{letters.shape[1]}")[:, 0]
        firsts = run_starts(hours)
        starts = [self._hour(letters[row].tobytes().decode(), start) for row in firsts.tolist()]
        times: Floats = np.repeat(starts, np.diff(firsts, append=len(texts)))
        times += digits @ _SECONDS[: end - start]
        times[(digits > largest - smallest).nonzero()[0]] = nan
        return times

    def _hour(self, text: str, at: int) -> float:
        """When it starts. NaN if the clocks change in it, or its minutes are not at `at`."""
        first, last = self.of_text[text], self.of_text[f"{text[:at]}59:59{text[at + 5 :]}"]
        return first if last - first == HOUR_S - 1 else nan

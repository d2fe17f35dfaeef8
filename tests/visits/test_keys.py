from collections import Counter

import numpy as np
import pytest

from pagecast_models.core.keys import unite, widen


@pytest.mark.parametrize("seed", range(3))
def test_a_table_counts_as_a_counter_does(seed):
    rng, counter = np.random.default_rng(seed), Counter()
    keys, counts = np.zeros(0, np.int64), np.zeros((2, 0))
    for size in [0, *rng.integers(0, 30, 40)]:
        wanted = rng.integers(0, 100, size)
        keys, rows, at = unite(keys, wanted)
        counts = widen(counts, rows, axis=1) + np.bincount(at, minlength=len(keys))
        counter.update(wanted.tolist())
        assert list(zip(keys, counts[1], strict=True)) == sorted(counter.items())

import numpy as np
import pytest

from pagecast_models.core.sorting import distinct, order_by, ranked


def column(rng, kind, rows):
    values = {
        "hashes": rng.integers(0, 2**64, rows, np.uint64),
        "signed": rng.integers(-(2**63), 2**63, rows),
        "close": np.append(rng.integers(2**63, 2**63 + 99, 99, np.uint64), np.uint64(0)),
        "narrow": np.arange(-128, 128).astype(np.int8),
        "constant": np.array([7]),
        "times": 1.7e9 + rng.random(rows),
    }[kind]
    return rng.choice(values, rows)


@pytest.mark.parametrize("seed", range(60))
def test_rows_come_in_the_order_of_a_lexsort(seed):
    rng = np.random.default_rng(seed)
    kinds = ["hashes", "signed", "close", "narrow", "constant", "times"]
    rows = rng.choice([0, 3, 512, 5000])
    columns = [column(rng, kind, rows) for kind in rng.choice(kinds, rng.integers(1, 12))]
    order, expected = order_by(*columns), np.lexsort(columns[::-1])
    assert sorted(order) == list(range(rows))
    assert all((one[order] == one[expected]).all() for one in columns)
    by_ties = order_by(columns[0], *columns[1:-1], ties=columns[-1])
    assert all((one[by_ties] == one[expected]).all() for one in columns)
    values, places = ranked(columns[0])
    assert values.tolist() == distinct(columns[0]) and (values[places] == columns[0]).all()
    assert distinct(columns[0]) == sorted(set(columns[0].tolist()))

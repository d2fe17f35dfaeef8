"""Exponential decay, which is how every count and every fit here forgets; and when to drop one."""

from typing import overload

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.core.units import DAY_S, WEEK_S

LEAST_IDLE_S = WEEK_S + DAY_S  # keeps a weekly page, even if it comes a day late
MOST_IDLE_S = 5 * WEEK_S + DAY_S  # the same for a page of each month's first Monday


@overload
def decay(elapsed: float, half_life: float) -> float: ...  # type: ignore[overload-overlap]
@overload
def decay(elapsed: Floats | Ints | float, half_life: Floats | Ints | float) -> Floats: ...
def decay(elapsed: Floats | Ints | float, half_life: Floats | Ints | float) -> Floats | float:
    """The share of a count that is left after `elapsed`, given in the unit of `half_life`.

    >>> decay(120, half_life=60)
    0.25
    """
    return 0.5 ** (elapsed / half_life)


def abandoned(used_s: Ints, idle_s: Ints) -> Bools:
    """What was in use for longer is kept longer: yesterday's news goes before an archive."""
    return idle_s > np.minimum(LEAST_IDLE_S + used_s, MOST_IDLE_S)

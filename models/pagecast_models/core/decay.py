"""Exponential decay, which is how every count and every fit here forgets."""

from typing import overload

from pagecast_models.core.arrays import Floats, Ints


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

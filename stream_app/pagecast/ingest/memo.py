"""Memoisation by text: logs repeat their paths and user agents, so each is worked out once."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from pagecast.events import is_uniform
from pagecast_models.core.arrays import Ints

V = TypeVar("V")

BUDGET_BYTES = 16_000_000
ENTRY_BYTES = 150


class Memo(dict[str, V]):
    """A cache that is bounded by the size of its keys, and starts afresh when it is full."""

    def __init__(self, compute: Callable[[str], V]) -> None:
        self._compute, self._bytes = compute, 0

    def __missing__(self, text: str) -> V:
        if self._bytes > BUDGET_BYTES:
            self.clear()
            self._bytes = 0
        self._bytes += len(text) + ENTRY_BYTES
        value = self[text] = self._compute(text)
        return value

    def column(self, texts: Sequence[str], dtype: type = object) -> np.ndarray[Any, Any]:
        if is_uniform(texts):
            return np.array([self[texts[0]]], dtype).repeat(len(texts))
        return np.fromiter(map(self.__getitem__, texts), dtype, len(texts))

    def codes(self: "Memo[int]", texts: Iterable[str]) -> Ints:
        """A faster `column`, for numbers below 256."""
        return np.frombuffer(bytes(map(self.__getitem__, texts)), np.uint8).astype(np.int64)


def pick(column: list[str], rows: list[int]) -> list[str]:
    """`rows` must ascend."""
    return column if len(rows) == len(column) else [column[row] for row in rows]

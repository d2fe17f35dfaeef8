"""Dataclasses of equally long arrays, used as small data frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from pagecast_models.core.arrays import Bools, Ints

Column: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[Any]]


@dataclass
class Table:
    """Subclasses declare one array a column; the first axis is the row."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Ints | Bools | slice) -> Self:
        columns = vars(self).items()
        if isinstance(rows, slice):
            return type(self)(**{name: column[rows] for name, column in columns})
        at = np.asarray(rows)
        if at.dtype == bool:
            at = at.nonzero()[0]  # once, not for each column
        return type(self)(**{name: column.take(at, 0) for name, column in columns})

    @classmethod
    def concat(cls, tables: Sequence[Self]) -> Self:
        """The rows of one or more tables, in order."""
        if len(tables) == 1:
            return tables[0]
        names = vars(tables[0])
        return cls(**{name: np.concatenate([vars(t)[name] for t in tables]) for name in names})


def inserted(before: Ints, *columns: tuple[Column, Column]) -> list[Column]:
    """`np.insert` for each (old, new) column, with less overhead. `before` ascends."""
    at = before + np.arange(len(before))
    stays = np.ones(len(columns[0][0]) + len(at), bool)
    stays[at] = False
    longer = [np.empty((len(stays), *old.shape[1:]), old.dtype) for old, _ in columns]
    for column, (old, new) in zip(longer, columns, strict=True):
        column[stays], column[at] = old, new
    return longer

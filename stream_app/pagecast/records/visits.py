"""How many views each page will get."""

import msgspec

from pagecast.records.base import Record, State


class Count(msgspec.Struct, frozen=True):
    """An expected count, with the bounds of its central 90%."""

    mean: float
    low: int
    high: int


class PageCount(msgspec.Struct, frozen=True, gc=False):
    page: str
    mean: float
    low: int
    high: int


class Visits(Record, tag="visits", frozen=True):
    """Views in `[time, time + horizon_s)`, busiest pages first."""

    state: State
    horizon_s: int
    total: Count
    pages: list[PageCount]

"""Which pages to fetch into a cache now."""

import msgspec

from pagecast.records.base import Record


class WarmPage(msgspec.Struct, frozen=True):
    page: str
    probability: float


class Warm(Record, tag="warm", frozen=True):
    pages: list[WarmPage]

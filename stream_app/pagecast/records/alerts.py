"""A spike, or a dead feed, beginning or ending."""

from datetime import datetime
from typing import Literal, TypeAlias

import msgspec

from pagecast.records.base import Record

Subject: TypeAlias = Literal["page", "traffic", "uploads", "feed"]
Phase: TypeAlias = Literal["predicted", "under_way"]


class Source(msgspec.Struct, frozen=True):
    """A share of the forecast views: from `page`, or new arrivals if that is null."""

    page: str | None
    share: float


class Alert(Record, tag="alert", frozen=True):
    """`usual`, `current` and `forecast` are counts over `window_s`.

    A firing and its resolution have the same `site`, `subject`, `page` and `since`.
    """

    status: Literal["firing", "resolved"]
    subject: Subject
    page: str | None
    phase: Phase
    since: datetime
    expected_at: datetime
    window_s: int
    usual: float
    forecast: float
    probability: float
    sources: list[Source] = msgspec.field(default_factory=list)
    current: float = 0  # at the present rate, whereas `forecast` carries a rise on

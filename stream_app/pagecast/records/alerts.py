"""A spike, a drop, a run of errors, a dead feed or a coming overload: beginning or ending."""

from datetime import datetime
from typing import Literal, TypeAlias

import msgspec

from pagecast.records.base import Record

Subject: TypeAlias = Literal["page", "traffic", "uploads", "feed", "drop", "errors", "capacity"]
Phase: TypeAlias = Literal["predicted", "under_way"]


class Source(msgspec.Struct, frozen=True):
    """A share of the forecast views: from `page`, or new arrivals if that is null."""

    page: str | None
    share: float


class Referrer(msgspec.Struct, frozen=True):
    """A share of the rise in views."""

    host: str
    share: float


class Client(msgspec.Struct, frozen=True, omit_defaults=True):
    """A share of the rise in requests."""

    kind: Literal["browser", "bot"]
    share: float
    name: str | None = None  # a bot's


class Alert(Record, tag="alert", frozen=True):
    """All counts are over `window_s`.

    A firing and its resolution have the same `site`, `subject`, `page` and `since`.
    """

    status: Literal["firing", "resolved"]
    subject: Subject
    page: str | None
    phase: Phase  # `under_way` once the threshold has been passed
    since: datetime
    expected_at: datetime
    window_s: int
    usual: float  # as it was when the alert fired
    forecast: float  # the expected count in the next window
    probability: float
    sources: list[Source] = msgspec.field(default_factory=list)
    current: float = 0  # at the present rate
    low: float = 0  # with `high`, the central 90% of `forecast`
    high: float = 0
    peak: float = 0  # the most seen in a window since it fired
    threshold: float = 0
    easing: bool = False  # it is past its worst, or what was predicted is no longer likely
    referrers: list[Referrer] = msgspec.field(default_factory=list)  # largest first
    clients: list[Client] = msgspec.field(default_factory=list)

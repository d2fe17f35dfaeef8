"""Where one visitor goes next, and when."""

import msgspec

from pagecast.records.base import Record, State


class Candidate(msgspec.Struct, frozen=True):
    """`probability` is that of clicking on, and to this page."""

    page: str
    probability: float


class Wait(msgspec.Struct, frozen=True):
    """Seconds from now to the next click, given that there is one."""

    median: float
    low: float
    high: float


class NextPage(Record, tag="next_page", frozen=True):
    """The candidates (best first), leaving, and the pages that are not listed add up to 1."""

    state: State
    page: str
    exit_probability: float
    candidates: list[Candidate]
    wait_s: Wait

"""Where one visitor goes next, and when."""

import msgspec

from pagecast.records.base import Record, State


class Candidate(msgspec.Struct, frozen=True):
    page: str
    probability: float


class Wait(msgspec.Struct, frozen=True):
    """Seconds to the next click, given that there is one."""

    median: float
    low: float
    high: float


class NextPage(Record, tag="next_page", frozen=True):
    state: State
    page: str
    exit_probability: float
    candidates: list[Candidate]
    wait_s: Wait

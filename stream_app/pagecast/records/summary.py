"""What became of the input."""

from pagecast.records.base import Record


class Summary(Record, tag="summary", frozen=True):
    """Each line is accepted, or skipped for one reason. The other numbers count events."""

    lines: int
    accepted: int
    views: int
    sessions: int
    uploads: int
    updates: int
    overdue: int  # accepted, but silence had closed their window by the wall clock
    skipped: dict[str, int]

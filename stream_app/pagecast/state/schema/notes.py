"""The notes beside the three stages: file positions, feed memory and alert outboxes."""

from msgspec import field

from pagecast.records import Alert
from pagecast.state.schema.base import Stored
from pagecast_models.core.arrays import Floats, Ids, Ints


class LogPosition(Stored):
    """A log is known by digests of its bytes, not by its name."""

    first_line: int
    whole_line: int
    head: int  # the digest of its first 4,096 bytes
    seen: int  # bytes read
    tail: int  # the digest of the 4,096 bytes before that
    offset: int  # where reading resumes
    header: str  # the W3C field list in force there
    readable: bool
    finished: tuple[int, int]  # the size and mtime of a compressed copy that was read to its end


class CountedRows(Stored):
    time: Floats
    digest: Ids
    amount: Ints


class TablePosition(Stored):
    counted: CountedRows
    floor: float  # rows up to this time are taken for read
    skipped: dict[int, int]  # by `ingest.parsed.Reason`


class SitesSeen(Stored):
    views: dict[str, int]
    main: str  # the site of rows and entries that name none


class Positions(Stored):
    logs: list[LogPosition]
    tables: dict[str, TablePosition]  # by path
    homes: SitesSeen = field(name="sites")
    rotated_before_ns: dict[str, int]  # by path: older rotated files were there at the first start
    naming: str  # a digest of the settings that name sites and pages; empty if not known
    has_seen_prefetch: bool = False  # a framework's, in any of the logs


class Feed(Stored):
    site: str
    read_at: float | None
    etag: str
    modified: str
    entries: dict[int, float]  # when each last changed, by a digest of its id or link
    sitemaps: list[str]
    linked: str  # the site that most of its links lead to
    retry_at: float  # its host asked not to be polled before then


class Feeds(Stored):
    documents: dict[str, Feed]  # by a digest of site and address


class Outbox(Stored):
    """Of one destination."""

    latest: dict[str, Alert]  # what it has been told, or is owed
    owed: list[Alert]


class Prometheus(Stored):
    read_until: int


class Planned(Stored):
    text: str  # the events that were posted, as a JSON array of what the API takes

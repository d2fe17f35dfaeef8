"""Log lines to order, and short ways to read them."""

from datetime import UTC, datetime

from pagecast.events import Batch, Kind
from pagecast.ingest.files.history import read_history
from pagecast.ingest.records import read_records
from pagecast.settings import Settings

NOON = datetime(2026, 3, 10, 12, tzinfo=UTC).timestamp()
STAMP = "10/Mar/2026:12:00:00 +0000"
ISO = "2026-03-10T12:00:00Z"
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
CLIENT = "198.51.100.9"


def line(page="/a", at=0, client=CLIENT, agent=BROWSER, status=200, method="GET", more=""):
    """In the combined format, `at` seconds after noon."""
    stamp = datetime.fromtimestamp(NOON + at, UTC).strftime("%d/%b/%Y:%H:%M:%S +0000")
    return f'{client} - - [{stamp}] "{method} {page} HTTP/1.1" {status} 512 "-" "{agent}"{more}\n'


def settings(timezone=None, **table):
    return Settings.model_validate({"input": table, "timezone": timezone})


def read(*lines, **table):
    values = [text if isinstance(text, bytes) else text.encode() for text in lines]
    return read_records(values, settings(**table))[0]


def joined(batches):
    return Batch.joined([Batch.of(), *batches])


def history(logs=(), uploads=(), traffic=(), **table):
    return joined(read_history(logs, uploads, traffic, settings(**table)))


def views(batch, column="page"):
    return getattr(batch.events, column)[batch.events.kind == Kind.VIEW].tolist()


def rows(events):
    return list(zip(*(column.tolist() for column in vars(events).values()), strict=True))

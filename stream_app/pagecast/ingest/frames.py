"""Events from a data frame of pandas, Polars or any other library that narwhals reads."""

from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

import narwhals as nw

from pagecast.errors import PagecastError
from pagecast.events import Batch, Lines
from pagecast.ingest.files.whole_table import copy_rows, read_table, row_blocks
from pagecast.ingest.formats.spread import spread
from pagecast.ingest.homes import Homes
from pagecast.ingest.reader import Reader
from pagecast.settings import Settings

Frame: TypeAlias = nw.DataFrame[Any]
Counted: TypeAlias = Literal["traffic", "uploads"]

NAME = "the data frame"
SHOWN_COLUMNS = 20
_EVENT_TYPES = {"traffic": "traffic", "uploads": "upload"}


def as_frame(value: Any) -> Frame | None:
    """None if `value` is no frame. A pandas index of times counts as a column."""
    found = nw.from_native(value, pass_through=True, allow_series=True)
    if isinstance(found, nw.LazyFrame):
        found = found.collect()
    if isinstance(found, nw.Series) and found.dtype.is_numeric():
        found = found.alias("count").to_frame()
    if not isinstance(found, nw.DataFrame):
        return None
    index = nw.maybe_get_index(found)
    if index is not None and index.inferred_type in ("datetime64", "datetime", "date"):
        native = found.to_native().reset_index(drop=True)
        found = nw.from_native(native.assign(time=index) if "time" not in native else native)
    frame: Frame = found.rename({name: str(name) for name in found.columns})
    return frame


def rows(frame: Frame) -> Iterator[dict[str, Any]]:
    """Each row as an event, or a line of a JSON log, in order of time."""
    names = {name.lower(): name for name in frame.columns}
    dated = [name for name, kind in frame.schema.items() if kind == nw.Datetime]
    time = names.get("time") or next(iter(dated), None)
    if time and "visitor" in names:
        frame, time = frame.rename({time: "time"}), "time"
    if "type" not in names and "visitor" in names:
        frame = frame.with_columns(type=nw.lit("request"))
    elif "type" not in names and names.keys() & {"count", "requests", "uploads", "title"}:
        raise PagecastError(f'say what {NAME} counts, with counts="traffic" or counts="uploads"')
    if time:
        number = nw.generate_temporary_column_name(8, frame.columns)  # which makes the sort stable
        frame = frame.with_row_index(number).sort(time, number).drop(number)
    return frame.iter_rows(named=True)


def check_columns(frame: Frame, lines: Lines) -> None:
    """`lines` counts its first rows. If none could be read, the columns are at fault."""
    if lines.read and lines.skipped.get("malformed") == lines.read:
        raise PagecastError(
            f"no row of {NAME} can be read: it needs the columns time, visitor and page, or "
            f"those of a JSON log, and has {', '.join(frame.columns[:SHOWN_COLUMNS])}"
        )


def read_counts(frame: Frame, counts: Counted, settings: Settings, homes: Homes) -> Iterator[Batch]:
    """Read it exactly as the same table would be read from a file."""
    if counts not in _EVENT_TYPES:
        raise PagecastError(f'counts is "traffic" or "uploads", not {counts!r}')
    table = read_table(NAME, frame.write_csv().encode(), _EVENT_TYPES[counts], Reader(settings))
    table, _ = spread(NAME, table)
    for block in row_blocks(table):
        batch = copy_rows(table, block).batch()
        homes.place(batch.events, settings.input)
        yield batch

"""Records as a data frame."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any, Literal

import msgspec
import narwhals as nw

from pagecast.errors import PagecastError
from pagecast.records import TYPES
from pagecast.records.base import Record

LISTS = ("pages", "steps", "candidates", "scores")  # a record has at most one


def to_frame(
    records: Iterable[Record],
    type: str | None = None,
    library: Literal["pandas", "polars"] = "pandas",
) -> Any:
    """The records of one type, with a row for each of their pages, steps, candidates or scores.

    `type` may be left out if the records have only one.
    """
    if type not in (None, *TYPES):
        raise PagecastError(f"no record is of type {type!r}; there are {', '.join(TYPES)}")
    chosen = [record for record in records if type in (None, record.type)]
    if len(types := sorted({record.type for record in chosen})) > 1:
        raise PagecastError(f"name the type of records for the frame: {', '.join(types)}")
    rows = [row for record in chosen for row in _rows(record)]
    columns = {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}
    return nw.from_dict(columns, backend=library).to_native()


def _rows(record: Record) -> Iterator[dict[str, Any]]:
    fields = msgspec.structs.asdict(record)
    name = next((name for name in LISTS if name in fields), None)
    items = fields.pop(name) if name else None
    fields.pop("viewed_s_ago", None)
    shared = _flat({"type": record.type, **fields})
    if items is None:
        yield shared
    for number, item in enumerate(items or ()):
        own = msgspec.structs.asdict(item)
        if name == "steps":
            own = {"start": record.time + timedelta(seconds=number * fields["step_s"]), **own}
        # A candidate's page must not hide the page that the visitor is on.
        yield shared | {f"next_{key}" if key in shared else key: v for key, v in own.items()}


def _flat(fields: dict[str, Any]) -> dict[str, Any]:
    """`total.mean` becomes `total_mean`."""
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        if isinstance(value, msgspec.Struct):
            flat |= {f"{name}_{key}": part for key, part in msgspec.structs.asdict(value).items()}
        else:
            flat[name] = msgspec.to_builtins(value) if isinstance(value, list) else value
    return flat

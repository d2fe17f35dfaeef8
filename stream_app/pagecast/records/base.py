"""What every output record has."""

from datetime import UTC, datetime
from typing import Literal, TypeAlias, TypedDict

import msgspec

SCHEMA = 1

State: TypeAlias = Literal["learning", "ready", "stale"]


class Record(msgspec.Struct, tag_field="type", frozen=True):
    """A subclass's tag is its `type` in JSON. `id` is the same when a record is sent again."""

    schema: int
    id: str
    site: str
    time: datetime

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class Header(TypedDict):
    schema: int
    id: str
    site: str
    time: datetime


def moment(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)


def header(kind: str, site: str, time: float, *key: object) -> Header:
    """The common fields. `key` tells apart records of one kind, site and time."""
    name = ":".join(map(str, (kind, site, int(time), *key)))
    return {"schema": SCHEMA, "id": name, "site": site, "time": moment(time)}

"""The output records, and their JSON."""

from collections.abc import Sequence
from typing import TypeAlias, get_args

import msgspec

from pagecast.records.accuracy import Accuracy
from pagecast.records.alerts import Alert
from pagecast.records.base import Record
from pagecast.records.next_page import NextPage
from pagecast.records.series import (
    Traffic,
    TrafficOutlook,
    TrafficRevision,
    Uploads,
    UploadsRevision,
)
from pagecast.records.summary import Summary
from pagecast.records.visits import Visits
from pagecast.records.warm import Warm

__all__ = [
    "TYPES",
    "Accuracy",
    "Alert",
    "NextPage",
    "Record",
    "Summary",
    "Traffic",
    "TrafficOutlook",
    "TrafficRevision",
    "Uploads",
    "UploadsRevision",
    "Visits",
    "Warm",
    "from_json",
    "to_json_lines",
]

AnyRecord: TypeAlias = (
    Visits
    | Uploads
    | UploadsRevision
    | Traffic
    | TrafficRevision
    | TrafficOutlook
    | NextPage
    | Alert
    | Warm
    | Accuracy
    | Summary
)
TYPES = tuple(str(record.__struct_config__.tag) for record in get_args(AnyRecord))

_encoder = msgspec.json.Encoder()
_decoder: msgspec.json.Decoder[Record] = msgspec.json.Decoder(AnyRecord)


def to_json_lines(records: Sequence[Record]) -> bytes:
    return _encoder.encode_lines(records)


def from_json(data: bytes) -> Record:
    """One record. Raises `msgspec.DecodeError` for anything else."""
    return _decoder.decode(data)

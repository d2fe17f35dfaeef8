"""Format 2: all that is stored, as plain structs. docs/state.md explains it, and how to change it.

Times are seconds since 1970, and durations end in `_s`. A window is a minute. A page's id is a
64-bit hash of its name, and a visitor's id a keyed hash. Arrays of one struct are the columns of a
table, unless their comments give other axes. Records are stored with their documented fields.
"""

from pagecast.records import Alert
from pagecast.state.schema import messages, notes
from pagecast.state.schema.base import Stored, Stream, Weights
from pagecast.state.schema.forecaster import Forecaster
from pagecast.state.schema.router import Router
from pagecast.state.schema.tracker import Tracker

__all__ = ["DOCUMENTS", "MESSAGES", "Stored", "Weights"]


class Engine(Stored):
    """What `Engine.save()` returns."""

    router: Router
    tracker: Tracker
    forecaster: Forecaster


class Export(Stored):
    """The file of `pagecast state export`."""

    routers: list[Router]
    tracker: Tracker
    forecaster: Forecaster
    input: str  # "files", or a topic's name and id
    offsets: list[int]  # by partition
    notes: dict[str, bytes]
    unsent: list[bytes]  # records, in JSON


class Settings(Stored):
    """A journal entry: the settings from here on."""

    text: str  # JSON, without secrets


class Closed(Stored):
    """A journal entry: how far the next one's batch led the tracker to close each stream."""

    through: dict[Stream, int]


class Announced(Stored):
    """A journal entry: the alert records that the entries before it led to."""

    alerts: list[Alert]


# What can be stored on its own, by the name of the class that it is read into.
DOCUMENTS: dict[str, type[Stored]] = {
    "Pipeline": Engine,
    "Archive": Export,
    "Router": Router,
    "Tracker": Tracker,
    "Forecaster": Forecaster,
    "JournalSettings": Settings,
    "Announced": Announced,
    "Closed": Closed,
    "RoutedBatch": messages.Batch,
    "Tally": messages.Tally,
    "Chunk": messages.Chunk,
    "Positions": notes.Positions,
    "FeedState": notes.Feeds,
    "Outbox": notes.Outbox,
    "PrometheusPosition": notes.Prometheus,
    "PostedEventsNote": notes.Planned,
}
MESSAGES = messages.Batch, messages.Tally  # the documents that are compressed

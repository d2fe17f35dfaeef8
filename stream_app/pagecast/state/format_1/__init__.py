"""The one migration from format 1, which stored the classes of release 0.1.0 as they were.

It turns raw MessagePack into the maps of format 2, and uses none of the engine's classes or
constants: those move on, and what it reads does not. tests/state/format_1 has what it must open.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import msgspec
from lz4.block import decompress

from pagecast.settings import Settings
from pagecast.state.announced import Announced
from pagecast.state.format_1 import closing, messages, notes, stages
from pagecast.state.format_1.forecaster import forecaster
from pagecast.state.format_1.raw import Raw, kept
from pagecast.state.journal import Closed
from pagecast.state.schema import Stored
from pagecast.state.schema.notes import Outbox
from pagecast.state.settings import JournalSettings
from pagecast.state.version import seal
from pagecast.support import codec

ENVELOPE = codec.encode(("pagecast", 1, None))[:-1]


def _engine(old: Raw) -> Raw:
    return {
        "router": stages.router(old["router"]),
        "tracker": stages.tracker(old["tracker"]),
        "forecaster": forecaster(old["forecaster"]),
    }


def _export(old: Raw) -> Raw:
    """Its notes stay as they are: each is migrated when it is read."""
    return kept(old, "input offsets notes unsent") | {
        "routers": list(map(stages.router, old["routers"])),
        "tracker": stages.tracker(old["tracker"]),
        "forecaster": forecaster(old["forecaster"]),
    }


_BY_DOCUMENT: dict[str, Callable[[Raw], Raw]] = {
    "Engine": _engine,
    "Export": _export,
    "Router": lambda snapshot: stages.router(snapshot["unit"]),
    "Tracker": lambda snapshot: stages.tracker(snapshot["unit"]),
    "Forecaster": lambda snapshot: forecaster(snapshot["unit"]),
    "Batch": messages.batch,
    "Tally": messages.tally,
    "Chunk": lambda chunk: chunk,
    "Positions": notes.positions,
    "Feeds": notes.feeds,
    "Outbox": lambda outbox: outbox,
}


def migrate(data: bytes, schema: type[Stored]) -> Any:
    """Format 1's bytes as a `schema`."""
    return codec.decode(codec.encode(_BY_DOCUMENT[schema.__name__](_raw(data))), schema)


def journal(snapshot: bytes, entries: list[bytes], now: Settings) -> Iterator[bytes]:
    """The entries, with those that format 2 would have had before them.

    Only the `[forecast]` settings were kept. Their `every_s` may be that of a backlog long since
    read, and would thin out the charts.
    """
    old = _raw(snapshot)
    then = json.loads(old["forecast_settings"])
    tables = json.loads(JournalSettings.of(now).text)
    tables["forecast"] |= then | {"every_s": now.forecast.every_s}
    yield seal(JournalSettings(json.dumps(tables)))
    for entry in entries:
        if "frontiers" in old["unit"]:
            through = closing.close(old["unit"], _raw(entry), then["lateness_s"], then["idle_s"])
            yield seal(Closed(through))
        yield entry


def announced(stored: Mapping[str, bytes]) -> Announced | None:
    """Its journals did not say which alerts went out, but a destination's outbox does."""
    outboxes = [
        migrate(note, Outbox)
        for name, note in stored.items()
        if name.startswith("alerts/") and note.startswith(ENVELOPE)
    ]
    alerts = [alert for outbox in outboxes for alert in outbox.latest.values()]
    return Announced(sorted(alerts, key=lambda alert: alert.time)) if outboxes else None


def _raw(data: bytes) -> Any:
    """Its messages were compressed, and had no envelope."""
    body = memoryview(data)[len(ENVELOPE) :] if data.startswith(ENVELOPE) else decompress(data)
    return msgspec.msgpack.decode(body)

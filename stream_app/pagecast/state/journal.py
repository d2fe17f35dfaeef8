"""A unit that can be saved for the price of what changed.

A unit is stored as a snapshot and a journal of the messages handled since. A new snapshot is
taken only when the journal has outgrown the last one, so its cost is spread over as many bytes
of input. Loading handles the journal again.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Self

from pagecast.engine.stages import Stage, U
from pagecast.settings import Settings
from pagecast.settings.forecast import ForecastSettings
from pagecast.state.version import seal, unseal
from pagecast.support import codec

LONGEST_RECOVERY_S = 5  # of CPU time, to handle a journal again
PIECE_BYTES = 4 * 2**20
SMALLEST_JOURNAL = 32 * 1024  # bytes


@dataclass
class Change:
    """What to write: `snapshot`, if any, replaces the unit and empties its journal."""

    snapshot: bytes | None = None
    entries: list[bytes] = field(default_factory=list)

    def pieces(self) -> list[memoryview]:
        """The snapshot, cut so that a store neither copies nor waits for all of it at once."""
        whole = memoryview(self.snapshot or b"")
        return [whole[at : at + PIECE_BYTES] for at in range(0, len(whole), PIECE_BYTES)]


@dataclass
class _Snapshot(Generic[U]):
    unit: U
    forecast_settings: str  # those under which the journal was written


class Durable(Generic[U]):
    """Not thread-safe. After an exception, or a failed write, drop it and load it again."""

    def __init__(self, stage: Stage[U], unit: U, settings: Settings) -> None:
        self.stage, self.unit, self.settings = stage, unit, settings
        self.size = 0  # of the last snapshot, in bytes
        self._entries: list[bytes] = []
        self._room = -1  # bytes that the journal may still grow; the first change is a snapshot
        self._spent_s = 0.0

    @classmethod
    def load(cls, stage: Stage[U], saved: Change, settings: Settings) -> Self:
        """From a snapshot and all the entries written after it."""
        kind: Any = _Snapshot
        snapshot = unseal(saved.snapshot or b"", kind[stage.unit])
        # Windows must close as they did the first time, whatever the settings are now.
        forecast = ForecastSettings.model_validate_json(snapshot.forecast_settings)
        then = settings.model_copy(update={"forecast": forecast})
        for entry in saved.entries:
            assert stage.message is not None
            snapshot.unit.handle(codec.unpack(entry, stage.message), then)
        return cls(stage, snapshot.unit, settings)

    def apply(self, messages: Iterable[Any], packed: Sequence[bytes] = ()) -> list[Any]:
        """Handle messages and return their outputs. `packed` saves packing them again."""
        started = time.thread_time()
        outputs = []
        for number, message in enumerate(messages):
            if self.stage.message is not None and self._room >= 0:
                self._entries.append(packed[number] if packed else codec.pack(message))
                self._room -= len(self._entries[-1])
            outputs += self.unit.handle(message, self.settings)
        self._spent_s += time.thread_time() - started
        return outputs

    def change(self) -> Change:
        """What has to be written since the last call."""
        entries, self._entries = self._entries, []
        if self.stage.message and self._room >= 0 and self._spent_s < LONGEST_RECOVERY_S:
            return Change(entries=entries)
        snapshot = self.snapshot()
        self.size, self._spent_s = len(snapshot), 0
        self._room = max(self.size, SMALLEST_JOURNAL)
        return Change(snapshot)

    def snapshot(self) -> bytes:
        return seal(_Snapshot(self.unit, self.settings.forecast.model_dump_json()))

"""A task's state, saved for the price of what changed.

It is stored as a snapshot and a journal of the messages handled since. A new snapshot is taken only
when the journal has outgrown the last one, so its cost is spread over as many bytes of input.
Loading handles the messages again. So that they have the same effect, the journal also says which
settings were in force, which windows were sent on, and which alerts went out.
"""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Self

from pagecast.engine.messages import RoutedBatch, Stream, Tally
from pagecast.engine.stages.stage import FORECAST, TRACK, Stage, U
from pagecast.records import Alert
from pagecast.settings import Settings
from pagecast.state.announced import Announced
from pagecast.state.settings import JournalSettings
from pagecast.state.version import format_1_errors, holds, is_format_1, seal, sealed, unseal

LONGEST_RECOVERY_S = 5  # of CPU time, to handle a journal again
PIECE_BYTES = 4 * 2**20
SMALLEST_JOURNAL = 32 * 1024  # bytes


@dataclass
class Change:
    """What to write: `snapshot`, if any, replaces the state and empties its journal."""

    snapshot: bytes | bytearray | None = None
    entries: list[bytes] = field(default_factory=list)

    def pieces(self) -> list[memoryview]:
        """The snapshot, cut so that a store neither copies nor waits for all of it at once."""
        whole = memoryview(self.snapshot or b"")
        return [whole[at : at + PIECE_BYTES] for at in range(0, len(whole), PIECE_BYTES)]


@dataclass
class Closed:
    """A journal entry: the tallies that the next entry led a tracker to send."""

    through: dict[Stream, int]


class Durable(Generic[U]):
    """Not thread-safe. After an exception, or a failed write, drop it and load it again.

    `settings` may be replaced between calls.
    """

    def __init__(self, stage: Stage[U], operator: U, settings: Settings) -> None:
        self.stage, self.operator, self.settings = stage, operator, settings
        self.size = 0  # of the last snapshot, in bytes
        self._entries: list[bytes] = []
        self._journalled: Settings | None = None  # the latest settings in the journal
        self._room = -1  # bytes that the journal may still grow; the first change is a snapshot
        self._spent_s = 0.0

    @classmethod
    def load(
        cls,
        stage: Stage[U],
        saved: Change,
        settings: Settings,
        notes: Mapping[str, bytes] | None = None,
    ) -> Self:
        """From a snapshot and all the entries written after it. Only format 1 needs `notes`."""
        snapshot, entries = saved.snapshot or b"", saved.entries
        operator: Any = unseal(snapshot, stage.operator)
        announced = Announced.firing_in(operator) if stage is FORECAST else Announced([])
        if is_format_1(snapshot) and entries:
            from pagecast.state import format_1

            with format_1_errors():
                entries = list(format_1.journal(bytes(snapshot), entries, settings))
                announced = format_1.announced(notes or {}) or announced
        then, closed = settings, Closed({})
        for entry in entries:
            if holds(entry, JournalSettings):
                then = unseal(entry, JournalSettings).read()
            elif holds(entry, Announced):
                announced.alerts += unseal(entry, Announced).alerts
            elif holds(entry, Closed):
                closed = unseal(entry, Closed)
            elif stage is TRACK:
                operator.handle(unseal(entry, RoutedBatch), then, closed.through)
                closed = Closed({})
            else:
                operator.handle(unseal(entry, Tally), then)
        if stage is FORECAST:
            announced.impose(operator, is_all=not is_format_1(snapshot))
        return cls(stage, operator, settings)

    def apply(self, messages: Iterable[Any], packed: Sequence[bytes] = ()) -> list[Any]:
        """Handle messages and return their outputs. `packed` saves sealing them again."""
        started, settings = time.thread_time(), self.settings
        outputs: list[Any] = []
        if self._is_journalled and settings != self._journalled:
            self._note(seal(JournalSettings.of(settings)))
            self._journalled = settings
        for number, message in enumerate(messages):
            outputs += (found := self.operator.handle(message, settings))
            if self._is_journalled:
                if found and self.stage is TRACK:
                    self._note(seal(Closed({tally.stream: tally.through for tally in found})))
                self._note(packed[number] if packed else seal(message))
        if self._is_journalled and (alerts := [one for one in outputs if type(one) is Alert]):
            self._note(seal(Announced(alerts)))
        self._spent_s += time.thread_time() - started
        return outputs

    def change(self) -> Change:
        """What has to be written since the last call."""
        entries, self._entries = self._entries, []
        if self._is_journalled and self._spent_s < LONGEST_RECOVERY_S:
            return Change(entries=entries)
        snapshot = sealed(self.operator)
        self.size, self._spent_s, self._journalled = len(snapshot), 0, None
        self._room = max(self.size, SMALLEST_JOURNAL)
        return Change(snapshot)

    @property
    def _is_journalled(self) -> bool:
        return self.stage.message is not None and self._room >= 0

    def _note(self, entry: bytes) -> None:
        self._entries.append(entry)
        self._room -= len(entry)

"""Messages between tasks: cut to fit Kafka's records, and each taken once, in order.

All that one commit sends to one task is an envelope. It names the envelope before it, so the
receiver can tell a repeat from the next one, and the next one from a gap.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pagecast.state.redis import Lost
from pagecast.state.version import seal, unseal
from pagecast.support import codec

CHUNK_BYTES = 512 * 1024


class Stamp(NamedTuple):
    """Which commit wrote an envelope."""

    sender: int
    epoch: int
    commit: int


@dataclass
class Chunk:
    stamp: Stamp
    previous: int  # the commit of the sender's last envelope to this receiver
    index: int
    count: int
    data: bytes

    @staticmethod
    def of(value: bytes) -> "Chunk":
        return unseal(value, Chunk)


def chunks(stamp: Stamp, previous: int, messages: list[bytes]) -> Iterator[bytes]:
    envelope = codec.encode(messages)
    starts = range(0, len(envelope), CHUNK_BYTES)
    for index, start in enumerate(starts):
        yield seal(
            Chunk(stamp, previous, index, len(starts), envelope[start : start + CHUNK_BYTES])
        )


@dataclass
class _Partial:
    offset: int  # of its first chunk
    pieces: dict[int, bytes] = field(default_factory=dict)


class Begun(NamedTuple):
    """An envelope of which only the first messages were taken."""

    stamp: Stamp
    taken: int


class Inbox:
    """`seen` and `begun` must be stored with the receiver's state, which may be after any message.

    Half-read envelopes are read again.
    """

    def __init__(self, seen: dict[int, Stamp], begun: dict[int, Begun]) -> None:
        self.seen, self.begun = seen, begun  # by sender; `seen` is its last whole envelope
        self._partial: dict[int, dict[Stamp, _Partial]] = defaultdict(dict)

    def take(self, chunk: Chunk, offset: int) -> Iterator[bytes]:
        """The envelope's messages that are new, if this chunk completes it."""
        stamp = chunk.stamp
        last = self.seen.get(stamp.sender, Stamp(stamp.sender, 0, 0))
        if stamp.commit <= last.commit and stamp.epoch <= last.epoch:
            return
        begun = self.begun.get(stamp.sender, Begun(stamp, 0))
        if chunk.previous < last.commit or begun.stamp != stamp:
            raise Lost("one Redis node has lost writes that another has built on")
        if chunk.previous > last.commit:
            raise Lost("an internal topic has lost records")

        partial = self._partial[stamp.sender].setdefault(stamp, _Partial(offset))
        partial.pieces[chunk.index] = chunk.data
        if len(partial.pieces) < chunk.count:
            return
        envelope = b"".join(map(partial.pieces.pop, range(chunk.count)))
        messages = codec.decode(envelope, list[bytes])[begun.taken :]
        for taken, message in enumerate(messages, begun.taken + 1):
            self.begun[stamp.sender] = Begun(stamp, taken)
            yield message
        del self._partial[stamp.sender]
        self.begun.pop(stamp.sender, None)
        self.seen[stamp.sender] = stamp

    def resume_at(self, position: int) -> int:
        """Where a successor must start, if we have read up to `position`."""
        unfinished = (one for sender in self._partial.values() for one in sender.values())
        return min([position, *(partial.offset for partial in unfinished)])

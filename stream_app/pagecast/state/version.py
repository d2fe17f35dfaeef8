"""The envelope of everything that is stored: a format number, a name and a checksum.

    MAGIC | format (1 byte) | name (MessagePack) | the document | XXH3-64 of all before it

Later formats must keep the first two parts and the last, so that damage is never taken for a newer
format.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import msgspec
from lz4.block import compress, decompress
from xxhash import xxh3_64_digest

from pagecast.errors import PagecastError
from pagecast.state.convert import restored, stored
from pagecast.state.schema import DOCUMENTS, MESSAGES, Stored
from pagecast.support import codec

T = TypeVar("T")

FORMAT = 2
MAGIC = codec.encode(("pagecast", 0, 0))[:-2]
CHECKSUM_BYTES = 8


class Damaged(PagecastError):
    """Stored bytes are not what was written."""

    def __init__(self, cause: object, what: str = "the state") -> None:
        super().__init__(
            f"{what} is damaged ({cause}), and was left as it is. "
            "Restore an export with `pagecast state import FILE --replace`, or see docs/state.md"
        )


def seal(value: object) -> bytes:
    """One of the schema's `DOCUMENTS`, as bytes that every later release can read."""
    return bytes(sealed(value))


def sealed(value: object) -> bytearray:
    """`seal` without its last copy, for a snapshot."""
    schema = DOCUMENTS[type(value).__name__]
    data, found = bytearray(head(schema)), stored(value, schema)
    if schema in MESSAGES:
        data += compress(codec.encode(found))
    else:
        codec.append(data, found)
    data += xxh3_64_digest(data)
    return data


def unseal(data: bytes | bytearray, kind: type[T]) -> T:
    """The inverse of `seal`, for any format so far. Raises `PagecastError` for anything else."""
    schema = DOCUMENTS[kind.__name__]
    if is_current(data):
        if not holds(data, kind):
            raise PagecastError(f"this is pagecast state, but no {schema.__name__.lower()}")
        found = document(data, schema)
    elif is_format_1(data) or schema in MESSAGES:  # its messages had no envelope
        from pagecast.state import format_1

        with format_1_errors():
            found = format_1.migrate(bytes(data), schema)
    elif data.startswith(MAGIC):
        raise Damaged("its checksum does not match")
    else:
        raise PagecastError("this is not pagecast state, or its start is damaged")
    return restored(found, kind)


def document(data: bytes | bytearray, schema: type[Stored]) -> Stored:
    """What the envelope holds, if it is of today's format."""
    body = memoryview(data)[len(head(schema)) : -CHECKSUM_BYTES]
    return codec.decode(decompress(body) if schema in MESSAGES else body, schema)


def is_current(data: bytes | bytearray) -> bool:
    """Whether `data` is whole and in today's format. Raises if it is whole and in a later one."""
    if xxh3_64_digest(memoryview(data)[:-CHECKSUM_BYTES]) != data[-CHECKSUM_BYTES:]:
        return False
    if (found := data[len(MAGIC)]) > FORMAT:
        raise PagecastError(f"the state has format {found}, not {FORMAT}; upgrade pagecast")
    return True


def is_format_1(data: bytes | bytearray) -> bool:
    return data.startswith(MAGIC + b"\x01")


@contextmanager
def format_1_errors() -> Iterator[None]:
    """It had no checksum, so its damage shows as any error at all."""
    try:
        yield
    except Exception as error:
        raise Damaged(f"{type(error).__name__}: {error}") from error


def holds(data: bytes | bytearray, kind: type) -> bool:
    return data.startswith(head(DOCUMENTS[kind.__name__]))


def head(schema: type) -> bytes:
    return MAGIC + msgspec.msgpack.encode(FORMAT) + msgspec.msgpack.encode(schema.__name__)

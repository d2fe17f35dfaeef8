"""The version of everything that is stored."""

from typing import TypeVar

import msgspec

from pagecast.errors import PagecastError
from pagecast.support import codec

T = TypeVar("T")

# A new field with a default needs no new version. Any other change to a stored dataclass does,
# with a migration here. tests/state/ opens a saved state of each version.
FORMAT = 1
MAGIC = codec.encode(("pagecast", 0, 0))[:-2]  # stored data is ("pagecast", FORMAT, value)


def seal(value: object) -> bytes:
    """`value` as bytes that say which format they are in."""
    return codec.encode(("pagecast", FORMAT, value))


def unseal(data: bytes, kind: type[T]) -> T:
    """The inverse of `seal`. Raises `PagecastError` for other data or a later format."""
    head = len(MAGIC) + 1
    if not data.startswith(MAGIC):
        raise PagecastError("this is not pagecast state")
    if (version := int.from_bytes(data[len(MAGIC) : head])) != FORMAT:
        raise PagecastError(f"the state has format {version}, not {FORMAT}; upgrade pagecast")
    try:
        return codec.decode(memoryview(data)[head:], kind)
    except msgspec.DecodeError as error:
        raise PagecastError(f"the state is damaged ({error}); restore an export") from error

"""State and internal messages as bytes: MessagePack of typed dataclasses, never pickle."""

from collections.abc import Hashable
from functools import cache
from typing import Any, TypeVar, cast

import msgspec
import numpy as np
from lz4.block import compress, decompress

T = TypeVar("T")


def _flatten(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.dtype.str, value.shape, np.ascontiguousarray(value).reshape(-1).view("u1").data
    raise NotImplementedError(f"cannot store a {type(value).__name__}")


def _restore(_: type, value: Any) -> object:
    dtype, shape, data = value
    return np.frombuffer(data, dtype).reshape(shape).copy()


@cache
def _decoder(kind: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind, dec_hook=_restore)


def encode(value: object) -> bytes:
    """Encode dataclasses of plain values, containers and numeric arrays."""
    return msgspec.msgpack.encode(value, enc_hook=_flatten)


def decode(data: bytes | memoryview, kind: type[T]) -> T:
    """The inverse of `encode`. Raises `msgspec.DecodeError` if `data` is not a `kind`."""
    value: T = _decoder(cast(Hashable, kind)).decode(data)
    return value


def pack(message: object) -> bytes:
    """A message as it is both sent and journalled: encoded, then compressed."""
    packed: bytes = compress(encode(message))
    return packed


def unpack(packed: bytes, kind: type[T]) -> T:
    return decode(decompress(packed), kind)

"""State and internal messages as bytes: MessagePack of typed dataclasses, never pickle."""

from collections.abc import Hashable
from functools import cache
from typing import Any, TypeVar, cast

import msgspec
import numpy as np
from lz4.block import compress, decompress

T = TypeVar("T")

NARROWED_FROM = 256  # items; in fewer, looking for the range costs more than it saves


def _flatten(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray) or value.dtype.hasobject:
        raise NotImplementedError(f"cannot store a {type(value).__name__}")
    stored = np.ascontiguousarray(value, _narrowest(value)).reshape(-1)
    return value.dtype.str, value.shape, stored.dtype.str, stored.view("u1").data


def _narrowest(array: np.ndarray[Any, Any]) -> np.dtype[Any]:
    """Most integer columns hold small numbers, so this about halves a message."""
    dtype: np.dtype[Any] = array.dtype
    if dtype.kind not in "iu" or array.size < NARROWED_FROM:
        return dtype
    enough = np.promote_types(np.min_scalar_type(array.min()), np.min_scalar_type(array.max()))
    return enough if enough.itemsize < dtype.itemsize else dtype


def _restore(_: type, value: Any) -> object:
    dtype, shape, stored, data = value
    return np.frombuffer(data, stored).reshape(shape).astype(dtype)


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


def copy(value: T) -> tuple[T, int]:
    """What encoding and decoding would give, and its size. Arrays are copied only once."""
    arrays: list[np.ndarray[Any, Any]] = []

    def set_aside(item: object) -> object:
        if not isinstance(item, np.ndarray):
            return _flatten(item)
        arrays.append(item.copy())
        return len(arrays) - 1

    rest = msgspec.msgpack.encode(value, enc_hook=set_aside)
    twin = msgspec.msgpack.decode(rest, type=type(value), dec_hook=lambda _, at: arrays[at])
    return twin, len(rest) + sum(array.nbytes for array in arrays)


def pack(message: object) -> bytes:
    """A message as it is both sent and journalled: encoded, then compressed."""
    packed: bytes = compress(encode(message))
    return packed


def unpack(packed: bytes, kind: type[T]) -> T:
    return decode(decompress(packed), kind)

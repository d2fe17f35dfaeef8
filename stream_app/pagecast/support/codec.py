"""Typed values and numeric arrays as MessagePack, never pickle."""

from collections.abc import Hashable
from functools import cache
from typing import Any, TypeVar, cast

import msgspec
import numpy as np

T = TypeVar("T")

NARROWED_FROM = 256  # items; in fewer, looking for the range costs more than it saves


def _flatten(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray) or value.dtype.hasobject:
        raise NotImplementedError(f"cannot store a {type(value).__name__}")
    stored = np.ascontiguousarray(value, _narrowest(value)).reshape(-1)
    return value.dtype.str, value.shape, stored.dtype.str, stored.view("u1").data


def _narrowest(values: np.ndarray[Any, Any]) -> np.dtype[Any]:
    """Most integer columns hold small numbers, so this about halves a message."""
    dtype: np.dtype[Any] = values.dtype
    if dtype.kind not in "iu" or values.size < NARROWED_FROM:
        return dtype
    enough = np.promote_types(np.min_scalar_type(values.min()), np.min_scalar_type(values.max()))
    return enough if enough.itemsize < dtype.itemsize else dtype


@cache
def _decoder(kind: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind, dec_hook=lambda _, encoded: array(encoded))


def encode(value: object) -> bytes:
    """Encode dataclasses of plain values, containers and numeric arrays."""
    return msgspec.msgpack.encode(value, enc_hook=_flatten)


def append(buffer: bytearray, value: object) -> None:
    """`encode`, onto the end of a buffer."""
    msgspec.msgpack.Encoder(enc_hook=_flatten).encode_into(value, buffer, len(buffer))


def array(encoded: Any) -> np.ndarray[Any, Any]:
    """An array from its type, its shape, the type that it was narrowed to, and its bytes."""
    dtype, shape, narrowed, data = encoded
    return np.frombuffer(data, narrowed).reshape(shape).astype(dtype)


def decode(data: bytes | memoryview | msgspec.Raw, kind: type[T]) -> T:
    """The inverse of `encode`. Raises `msgspec.DecodeError` if `data` is not a `kind`."""
    value: T = _decoder(cast(Hashable, kind)).decode(data)
    return value

"""Array types. `pagecast.support.codec` can store a field of any of them."""

from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np

Floats: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.float64]]
Singles: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.float32]]
Ints: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.int64]]
Bools: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.bool_]]
Ids: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.uint64]]

T = TypeVar("T")
# A value that is replaced but never changed in place, so that copies of its owner can share it.
Shared: TypeAlias = Annotated[T, "shared"]

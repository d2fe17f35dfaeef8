"""Copy the engine's state for its readers, and share with them whatever never changes."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin, get_type_hints

import msgspec
import numpy as np

T = TypeVar("T")
Copier = Callable[[Any, list[int]], Any]  # it adds the size of each array that it copies


def copy(value: T) -> tuple[T, int]:
    """What storing and loading would give, and the bytes of the arrays that had to be copied."""
    sizes: list[int] = []
    return _by_type(value, sizes), sum(sizes)


def _by_type(value: Any, sizes: list[int]) -> Any:
    kind: Any = type(value)
    return (_copier(kind) or _share)(value, sizes)


def _share(value: Any, sizes: list[int]) -> Any:
    return value


def _array(value: Any, sizes: list[int]) -> Any:
    sizes.append(value.nbytes)
    return value.copy()


@cache
def _copier(kind: Any) -> Copier | None:
    """None for a type whose values never change: see `Shared` in `pagecast_models.core.arrays`."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Annotated and "shared" in inner:
        return None
    if origin is np.ndarray:
        return _array
    if origin in (list, set, dict):
        return _container(origin, _copier(inner[-1]))
    if origin in (Union, UnionType):
        members = [one for one in inner if one is not NoneType]
        if len(members) > 1:
            return _by_type
        only = _copier(members[0])
        return only and (lambda value, sizes: None if value is None else only(value, sizes))
    if is_dataclass(kind):
        return _by_field(kind, [field.name for field in fields(kind)])
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        return None if kind.__struct_config__.frozen else _by_field(kind, kind.__struct_fields__)
    return None


def _container(kind: Any, item: Copier | None) -> Copier:
    if item is None:
        return lambda value, sizes: value.copy()
    if kind is dict:
        return lambda value, sizes: {key: item(one, sizes) for key, one in value.items()}
    return lambda value, sizes: kind(item(one, sizes) for one in value)


def _by_field(kind: Any, names: Any) -> Copier:
    hints = get_type_hints(kind, include_extras=True)
    copiers = [(name, _copier(hints[name]) or _share) for name in names]
    return lambda value, sizes: kind(**{n: one(getattr(value, n), sizes) for n, one in copiers})

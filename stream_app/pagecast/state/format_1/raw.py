"""Decoded MessagePack. An array in it is still a list, which `codec.array` reads."""

from collections.abc import Callable
from typing import Any, TypeAlias

Raw: TypeAlias = dict[Any, Any]


def kept(old: Raw, names: str, **renamed: str) -> Raw:
    """The fields that carry over: `names` as they are, and others as `new="old"`."""
    return {name: old[name] for name in names.split()} | {new: old[n] for new, n in renamed.items()}


def each(migrate: Callable[[Raw], Raw], old: Raw) -> Raw:
    return {key: migrate(value) for key, value in old.items()}

"""JSON objects as servers really write them, and columns of text from their values."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import repeat
from types import NoneType
from typing import Any, TypeAlias

import msgspec

Object: TypeAlias = dict[str, Any]
Keys: TypeAlias = tuple[str, ...]  # the way to a value

decode_strictly = msgspec.json.Decoder(Object).decode
# What nginx writes that JSON forbids: `\xNN`, and nothing or a dash for a number.
_STRING_OR_GAP = re.compile(r'"(?>(?:[^"\\]++|\\.)*)"?|(:)\s*+-?\s*+(?=[,}])', re.DOTALL)


def decode_object(line: bytes) -> Object | None:
    try:
        found: Object = decode_strictly(line)
    except RecursionError:
        return None
    except ValueError:
        text = line.decode(errors="backslashreplace").replace("\\\\", "\\u005c")
        text = _STRING_OR_GAP.sub(lambda part: ":null" if part[1] else part[0], text)
        try:
            found = decode_strictly(text.replace("\\x", "\\\\x"))
        except (ValueError, RecursionError):
            return None
    return found


def texts_at(objects: list[Object], places: Mapping[str, Sequence[Keys]]) -> dict[str, list[str]]:
    """A column for each name: in each object, the text at the first of its places that has any."""
    found: dict[Keys, list[Any]] = {(): objects}

    def values(keys: Keys) -> list[Any]:
        if keys not in found:
            found[keys] = _members(values(keys[:-1]), keys[-1])
        return found[keys]

    columns = {}
    for name, (first, *others) in places.items():
        column = _texts(values(first))
        for keys in others:
            if not all(column) and any(more := values(keys)):
                column = [a or b for a, b in zip(column, _texts(more), strict=True)]
        columns[name] = column
    return columns


def _members(objects: list[Any], key: str) -> list[Any]:
    try:
        return list(map(dict.get, objects, repeat(key)))
    except TypeError:
        return _members([found if type(found) is dict else {} for found in objects], key)


def _texts(values: list[Any]) -> list[str]:
    types = set(map(type, values))
    if types == {NoneType}:
        return [""] * len(values)
    if types <= {str, int, float}:
        return values if types == {str} else list(map(str, values))
    if types <= {list, NoneType}:  # a header's values
        with suppress(TypeError):
            return [", ".join(value) if value else "" for value in values]
    return ["" if value is None else _text(value) for value in values]


def _text(value: object) -> str:
    if type(value) is list:
        return ", ".join([item for item in value if type(item) is str])
    return "" if type(value) is dict else str(value)

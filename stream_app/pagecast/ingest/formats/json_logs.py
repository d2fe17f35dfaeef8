"""Access logs in JSON, and shippers' envelopes. An object's keys say how to read it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from operator import itemgetter
from types import NoneType
from typing import Any, TypeAlias

import msgspec

from pagecast.errors import PagecastError
from pagecast.ingest.formats.roles import assign_roles, missing_role, plain
from pagecast.ingest.formats.text_logs import VARIABLE
from pagecast.settings.input import InputSettings

Object: TypeAlias = dict[str, Any]
Keys: TypeAlias = tuple[str, ...]  # the way to a value

decode_strictly = msgspec.json.Decoder(Object).decode
_SEPARATOR = "\0"
_SIGNATURES = {"request.uri": "caddy", "StartUTC": "traefik", "EdgeStartTimestamp": "cloudflare"}
_NOT_REQUESTS = {"message", "log", "type"}  # the keys of envelopes and of native events
_SENT = ["User-Agent", "Referer", "X-Forwarded-For", "Sec-Purpose", "Cookie"]
_HEADERS = [
    *(f"request.headers.{name}" for name in _SENT),
    *(f"RequestHeaders.{name.lower()}" for name in _SENT),
    "resp_headers.Content-Type",
]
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


@dataclass(frozen=True)
class Layout:
    name: str
    roles: dict[str, Keys]

    def columns(self, objects: list[Object]) -> dict[str, list[str]]:
        found: dict[Keys, list[Any]] = {(): objects}

        def values(keys: Keys) -> list[Any]:
            if keys not in found:
                found[keys] = _members(values(keys[:-1]), keys[-1])
            return found[keys]

        return {role: _texts(values(keys)) for role, keys in self.roles.items()}


def _members(objects: list[Any], key: str) -> list[Any]:
    try:
        return list(map(dict.get, objects, repeat(key)))
    except TypeError:
        return _members([found if type(found) is dict else {} for found in objects], key)


def _texts(values: list[Any]) -> list[str]:
    types = set(map(type, values))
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


def shapes(objects: list[Object]) -> list[str]:
    """Each object's keys, and those of its `request`: all that a layout depends on."""
    shapes = list(map(_SEPARATOR.join, objects))
    requests = list(map(dict.get, objects, repeat("request")))
    if dict not in set(map(type, requests)):
        return shapes
    prefix = f"{_SEPARATOR}request."
    return [
        shape + prefix + prefix.join(request) if type(request) is dict else shape
        for shape, request in zip(shapes, requests, strict=True)
    ]


def layout(shape: str, settings: InputSettings, pasted: dict[str, Keys]) -> Layout | None:
    """How to read a request from objects of this shape, if they hold one."""
    names = shape.split(_SEPARATOR)
    if pasted and all(keys[0] in names for keys in pasted.values()):
        return Layout("log_format", pasted)

    offered: dict[str, Keys] = {name: (name,) for name in names}
    for name in names:
        if name.startswith("request."):
            offered[name] = ("request", name.removeprefix("request."))
            offered.pop("request", None)
    # Headers come and go, so the usual ones are looked for in each line.
    cookie = [f"Cookies.{settings.cookie}"] if settings.cookie else []
    for name in [*_HEADERS, *cookie]:
        if name.rpartition(".")[0] in names:
            offered[name] = tuple(name.split("."))
    for name in settings.fields.values():
        if "." in name and name.partition(".")[0] in names:
            offered.setdefault(name, tuple(name.split(".")))

    roles = assign_roles(offered, settings)
    is_other = "status" not in roles and not _NOT_REQUESTS.isdisjoint(names)
    if missing_role(roles) or is_other:
        return None
    name = next((name for key, name in _SIGNATURES.items() if key in names), "json")
    return Layout(name, {role: offered[field] for role, field in roles.items()})


def shipper(envelope: Object) -> str | None:
    if "message" in envelope:
        return "filebeat" if "@timestamp" in envelope else "vector"
    return "fluent-bit" if "log" in envelope else None


def unwrap(envelopes: list[Object]) -> list[bytes]:
    """The lines that envelopes of one shape carry. Anything but text becomes an unreadable line."""
    lines = map(itemgetter("message" if "message" in envelopes[0] else "log"), envelopes)
    return [line.encode().removesuffix(b"\n") if type(line) is str else b"?" for line in lines]


def pasted_roles(template: str, settings: InputSettings) -> dict[str, Keys]:
    """Where a pasted `log_format` that writes JSON puts each role."""
    quoted = re.sub(r'"[^"]*"|(\$\{\w+\}|\$\w+)', lambda m: f'"{m[1]}"' if m[1] else m[0], template)
    places = dict(_variables(decode_object(quoted.encode()), ()))
    roles = assign_roles(places, settings)
    if missing := missing_role(roles):
        raise PagecastError(f"input.format: it is not valid JSON, or it logs no {missing}")
    return {role: places[variable] for role, variable in roles.items()}


def _variables(value: object, keys: Keys) -> Iterator[tuple[str, Keys]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _variables(inner, (*keys, key))
    elif isinstance(value, str):
        if found := VARIABLE.fullmatch(value.strip("[]")):
            yield plain(found[1] or found[2]), keys
        elif "uri" in value:  # as in $uri$is_args$args
            yield "uri", keys

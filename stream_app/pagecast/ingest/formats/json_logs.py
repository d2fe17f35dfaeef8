"""Access logs in JSON. An object's keys say how to read it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from pagecast.errors import PagecastError
from pagecast.ingest.formats.catalog import JSON_FORMATS, SUBREQUESTS, JsonFormat
from pagecast.ingest.formats.fields import CLIENT
from pagecast.ingest.formats.objects import Keys, Object, decode_object, texts_at
from pagecast.ingest.formats.roles import assign_roles, missing_role, plain, role_of
from pagecast.ingest.formats.text_logs import VARIABLE
from pagecast.ingest.memo import Memo
from pagecast.settings.input import InputSettings
from pagecast_models.core.arrays import Bools

_SEPARATOR = "\0"
# Objects inside a line whose keys count as the line's own.
_NESTED = "request response req res http httpRequest http_request properties headers"
_NESTED += " url client source user_agent"  # those of the Elastic Common Schema
_SENT = ["Host", "User-Agent", "Referer", "X-Forwarded-For", "Sec-Purpose", "Cookie"]
# The keys of these objects are no part of a shape, so the useful ones are looked for in each line.
_OPTIONAL = {
    "request.headers": _SENT,
    "req.headers": _SENT,
    "RequestHeaders": _SENT[1:],
    "resp_headers": ["Content-Type"],
    "http.request": ["method", "referrer"],
    "http.response": ["status_code"],
}
_NOT_REQUESTS = {"message", "log", "type"}  # the keys of envelopes and of native events
_ADDED_BY_SHIPPERS = {"source_type", "@version", "@metadata"}  # beside their own `host`
_ADDRESS_BYTES = b"0123456789abcdef.:[]"
_LAST_HOP = re.compile(f"(?>(?:.*,)?) *(?:{CLIENT})? ")
_is_no_client = Memo(lambda text: not _LAST_HOP.fullmatch(f"{text} "))


@dataclass(frozen=True)
class JsonLayout:
    """How to read the objects of one shape."""

    name: str
    roles: dict[str, list[Keys]]  # the places to try for each
    subrequest_keys: tuple[str, ...] = ()
    is_guessed: bool = False  # from the name of the client's key, so its values are checked

    def columns(self, objects: list[Object]) -> dict[str, list[str]]:
        return texts_at(objects, self.roles)

    def misfits(self, columns: dict[str, list[str]]) -> Bools | None:
        """The rows whose client is no address or host name, if there may be any."""
        clients = columns.get("address", []) if self.is_guessed else []
        if not "".join(clients).encode().translate(None, _ADDRESS_BYTES):
            return None
        return _is_no_client.column(clients, bool)

    def subrequests(self, objects: list[Object]) -> Bools:
        found = np.zeros(len(objects), bool)
        places = {key: [tuple(key.split("."))] for key in self.subrequest_keys}
        for key, values in texts_at(objects, places).items():
            if marks := set(filter(re.compile(SUBREQUESTS[key]).fullmatch, set(values))):
                found |= [value in marks for value in values]
        return found


def shapes(objects: list[Object]) -> list[str]:
    """Each object's keys, and those of the objects nested in it: all that a layout depends on."""
    shapes = list(map(_SEPARATOR.join, objects))
    keys = set(_SEPARATOR.join(set(shapes)).split(_SEPARATOR))
    for key in filter(keys.__contains__, _NESTED.split()):
        nested = list(map(dict.get, objects, repeat(key)))
        if dict in set(map(type, nested)):
            prefix = f"{_SEPARATOR}{key}."
            shapes = [
                shape + prefix + prefix.join(inner) if type(inner) is dict else shape
                for shape, inner in zip(shapes, nested, strict=True)
            ]
    return shapes


def layout(shape: str, settings: InputSettings, pasted: dict[str, Keys]) -> JsonLayout | str:
    """How to read a request from objects of this shape, or else the role that they lack."""
    names = shape.split(_SEPARATOR)
    if pasted and all(keys[0] in names for keys in pasted.values()):
        return JsonLayout("log_format", {role: [keys] for role, keys in pasted.items()})

    known = next((row for row in JSON_FORMATS if row.key in names), JsonFormat("json", ""))
    fields = dict(known.fields) if set(known.fields.values()) <= set(names) else {}
    if "host" in names and "user" in names and not any(role_of(n) == "address" for n in names):
        fields["address"] = "host"  # as shippers name Apache's %h
    offered = _places(names, settings)
    if not _ADDED_BY_SHIPPERS.isdisjoint(names) and "host" not in fields.values():
        offered.pop("host", None)
    for name in settings.fields.values():
        if name in names or name.partition(".")[0] in names:
            offered.setdefault(name, [(name,), tuple(name.split("."))])

    roles = assign_roles(offered, settings, fields)
    if missing := missing_role(roles):
        return missing
    if "status" not in roles and _may_hide_status(names, settings):
        return "status"
    places = {role: offered[field] for role, field in roles.items()}
    subrequest_keys = tuple(key for key in SUBREQUESTS if key in names)
    return JsonLayout(known.name, places, subrequest_keys, "address" not in settings.fields)


def _places(names: list[str], settings: InputSettings) -> dict[str, list[Keys]]:
    """Where the value of each name is. A nested key is known with and without its parent."""
    places: dict[str, list[Keys]] = {name: [(name,)] for name in names}
    has_time = any(role_of(name) == "time" for name in names)
    for name in names:
        parent, dot, key = name.partition(".")
        if dot and parent in _NESTED.split() and parent in names:
            places.pop(parent, None)
            places[name] = [(parent, key)]
            if not (has_time and role_of(key) == "time"):  # a response's `time` is its duration
                places.setdefault(key, places[name])
    for parent, headers in _OPTIONAL.items():
        for header in headers if parent in names else ():
            spellings = header, header.lower()
            places[f"{parent}.{header}"] = [(*parent.split("."), key) for key in spellings]
    if settings.cookie and "Cookies" in names:
        places[f"Cookies.{settings.cookie}"] = [("Cookies", settings.cookie)]
    return places


def _may_hide_status(names: list[str], settings: InputSettings) -> bool:
    """A log may leave the status out, but it must not be taken for 200 if it has another name."""
    unknown = [name for name in names if not role_of(name)]
    if settings.fields:
        return any("status" in name.lower() or name in _NOT_REQUESTS for name in unknown)
    return bool(unknown)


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

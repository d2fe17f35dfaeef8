"""Headers whose place in a line is not fixed, told apart by what they look like."""

import re
from collections.abc import Callable
from typing import NamedTuple

from pagecast.ingest.classify.agents import MAX_AGENT_LENGTH, bot_list

_PRODUCT = re.compile(r"(?!HTTP/|TLS)[A-Za-z][\w .!-]*+/v?\d")  # as in curl/8.5
_URL = re.compile(r"[a-z][\w+.-]*+://")
_ADDRESS = re.compile(r"(\d+\.\d+\.\d+\.\d+|[\da-f]*:[\da-f]*:[\da-f:.]*)(,|$)")
_HOST = re.compile(r"([-\w]++\.)++[A-Za-z][-\w]*+(:\d+)?$")


class Headers(NamedTuple):
    """The fields are roles."""

    agent: str
    referrer: str
    forwarded: str
    host: str = ""


def _first(texts: list[str], fits: Callable[[str], object]) -> str:
    return next(filter(fits, texts), "")


def _agent(texts: list[str]) -> str:
    browser = _first(texts, lambda text: text.startswith("Mozilla/"))
    return browser or _first(texts, _PRODUCT.match) or _first(texts, _is_bot)


def _is_bot(text: str) -> bool:
    is_other = len(text) > MAX_AGENT_LENGTH or _URL.match(text) or _HOST.match(text)
    return not is_other and bot_list().matches(text)


def _may_be_referrer(text: str) -> bool:
    return text in ("", "-") or bool(_URL.match(text))


def from_more_fields(text: str) -> Headers:
    """From what follows the common log format: two or more quoted fields, among any others."""
    quoted = text.split('"')[1::2]
    if agent := _agent(quoted):
        at = quoted.index(agent)
    elif _may_be_referrer(quoted[0]) or not _may_be_referrer(quoted[1]):
        at = 1
    else:  # the referrer is second, so the user agent is third or first
        at = 2 if len(quoted) > 2 and not _ADDRESS.match(quoted[2]) else int(quoted[1] in ("", "-"))
    referrer = _first(quoted[:at] or quoted[1:2], _URL.match)
    return Headers(quoted[at], referrer, _first(quoted[at + 1 : at + 2], _ADDRESS.match))


def from_captures(text: str) -> Headers:
    """From HAProxy's `{request|headers} {response|headers}`, whose order its operator chose."""
    sent = text[1:].partition("}")[0].split("|")
    return Headers(_agent(sent), *(_first(sent, look.match) for look in (_URL, _ADDRESS, _HOST)))


# By the variable of a template: how to read it, and the roles that it gives.
SORTERS = {
    "more_fields": (from_more_fields, Headers._fields[:-1]),
    "captures": (from_captures, Headers._fields),
}

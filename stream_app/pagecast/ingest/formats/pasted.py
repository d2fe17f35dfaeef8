"""`input.format`: the name of a format, or a pasted nginx `log_format` or Apache `LogFormat`."""

import re

from pagecast.errors import PagecastError
from pagecast.ingest.formats import catalog, wrappers
from pagecast.ingest.formats.catalog import Template

_JSON_NAMES = ["json", "native", *(row.name for row in catalog.JSON_FORMATS)]
_ANY_TEXT = ["auto", "w3c", "traefik", *wrappers.NAMES]

_APACHE = {
    "a": "remote_addr",
    "h": "remote_addr",
    "l": "remote_ident",
    "u": "remote_user",
    "r": "request",
    "m": "request_method",
    "U": "uri",
    "q": "args",
    "s": "status",
    "v": "server_name",
    "V": "host",
}
_APACHE_PREFIXES = {"i": "http_", "o": "sent_http_", "C": "cookie_", "x": ""}  # x: varnishncsa
_DIRECTIVE = re.compile(r"%[<>]?!?[\d,]*(?:\{([^}]*)\})?[<>]?(\^t[io]|[a-zA-Z%])")
# The letters of strftime that stand for several others, and the variable for each of the rest.
_STRFTIME_SHORTHANDS = {
    "%T": "%H:%M:%S",
    "%X": "%H:%M:%S",
    "%R": "%H:%M",
    "%r": "%I:%M:%S %p",
    "%F": "%Y-%m-%d",
    "%D": "%m/%d/%y",
    "%x": "%m/%d/%y",
    "%c": "%a %b %e %H:%M:%S %Y",
}
_STRFTIME = {
    "Y": "time_year",
    "y": "time_short_year",
    "mbBh": "time_month",
    "de": "time_day",
    "HIkl": "time_hour",
    "M": "time_minute",
    "S": "time_second",
    "pP": "time_half",
    "zZ": "time_zone",
    "s": "time_epoch",
}
_APACHE_TIMES = {
    "": "[${time_local}]",
    "sec": "${time_epoch}",
    "msec": "${timestamp}",
    "usec": "${timestamp}",
    "msec_frac": "${time_fraction}",
    "usec_frac": "${time_fraction}",
}


def allowed_templates(setting: str) -> list[Template]:
    """The text formats that `input.format` allows."""
    setting = setting.strip()
    name = catalog.ALIASES.get(setting.lower(), setting.lower())
    if name in _ANY_TEXT:
        return [row for row in catalog.TEXT_FORMATS if not row.only_if_named]
    named = [row for row in catalog.TEXT_FORMATS if row.name == name]
    if named or name in _JSON_NAMES:
        return named
    if setting.startswith(catalog.W3C_HEADER):
        return catalog.w3c(setting)
    if "$" in setting:
        return [Template("log_format", _from_nginx(setting))]
    if "%" in setting:
        return [Template("LogFormat", _from_apache(setting))]
    names = dict.fromkeys([*(row.name for row in catalog.TEXT_FORMATS), *_JSON_NAMES])
    raise PagecastError(
        f"input.format: {setting[:40]!r} is no format; paste a log_format or LogFormat, "
        f"or choose from {', '.join(names)}"
    )


def _from_nginx(text: str) -> str:
    """The whole directive, its quoted strings, or the bare template."""
    directive = re.match(r"log_format\s+\S+\s+(escape=\w+\s+)?", text)
    if directive or text.startswith("'"):
        body = text[directive.end() if directive else 0 :]
        strings = re.findall(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|#.*|([^\s;]+)""", body)
        text = "".join(map("".join, strings))
    return _unescaped(text)


def _from_apache(text: str) -> str:
    if directive := re.match(r'(?:LogFormat\s+|(?="[^"]*\\"))"((?:[^"\\]|\\.)*)"', text, re.DOTALL):
        text = directive[1].replace("\\\n", "")
    return _DIRECTIVE.sub(_variable, _unescaped(text))


def _unescaped(text: str) -> str:
    return re.sub(r"""\\(["'\\t])""", lambda found: found[1].replace("t", "\t"), text)


def _variable(directive: re.Match[str]) -> str:
    argument, letter = directive.groups("")
    if letter == "%":
        return "%"
    if letter == "t":
        argument = re.sub("^(begin|end)(:|$)", "", argument)
        return _APACHE_TIMES.get(argument) or _from_strftime(argument)
    if letter in _APACHE_PREFIXES:
        return f"${{{_APACHE_PREFIXES[letter]}{argument}}}"
    return f"${{{_APACHE.get(letter, 'unused')}}}"


def _from_strftime(text: str) -> str:
    """A variable for each part, so that a time may be spread over several directives."""

    def variable(found: re.Match[str]) -> str:
        names = (name for letters, name in _STRFTIME.items() if found[1] in letters)
        return f"${{{next(names, 'unused')}}}"

    for shorthand, parts in _STRFTIME_SHORTHANDS.items():
        text = text.replace(shorthand, parts)
    return re.sub("%[-_0^]?([a-zA-Z])", variable, text)

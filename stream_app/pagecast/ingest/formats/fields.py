"""The regular expression for each variable of a template.

A format must not fit a line whose fields have shifted, so fields that matter have a shape. No
pattern backtracks over more than a bounded stretch. Lines end in `\\r`, see `text_logs.prepare`.
"""

import re
from http import HTTPStatus

_WORD = r"[^ \t\r]++"
_IPV4 = r"\d{1,3}+(?:\.\d{1,3}+){3}"
_IPV6 = r"\[?+(?=[0-9A-Fa-f:]{0,32}::|(?:\w++:){6})[0-9A-Fa-f:.]++(?:%\w++)?+\]?+"
_NAME = r"[-0-9A-Za-z_.*/+=%]++"  # an IPv4 address, a host name, or a hash that stands for one
_PORT = r"(?::\d*+)?+"
_DOMAIN = rf"(?:[-\w*]++\.(?=\w))++[A-Za-z][-\w]*+\.?+{_PORT}"


def _list_of(first: str) -> str:
    """As in `a, b`."""
    return rf"(?:{first}){_PORT}(?:,(?>(?: ?+[^ ,\r]*+,)*) ?+{_WORD}|)"


_PLAIN_ADDRESS = "[0-9a-f.:]++(?= )"  # nearly every client, and quick to match
CLIENT = f"(?>{_PLAIN_ADDRESS}|{_list_of(f'{_NAME}|{_IPV6}')})"
_ADDRESSES = rf"{_WORD}(?:(?<=,)(?>(?: [^ ,\r]*+,)*) {_WORD}|)"
_UPSTREAMS = rf"{_WORD}(?>(?:(?<=,) {_WORD}| : {_WORD})*)"  # as in `a, b : c`
_ADDRESS_BEFORE_PORT = rf"(?:{_IPV4}|\[?+[0-9A-Fa-f.:]{{2,52}}\]?(?=:\d++(?![:.\w]))|{_NAME})"
_STATUS = r"(?>[0-9][0-9][0-9]|-1?+|0)"
_IN_USE = "|".join(f"{status:d}" for status in HTTPStatus) + "|000|444|49[4-9]|52[0-7]|530"
# A port or a duration where the status should be, and then the status and the size.
SHIFTED_STATUS = rf"(?!{_IN_USE})\d\d\d (?:{_IN_USE}) (?:\d++|-)(?!\S)"
BARE_AGENT = (
    r" (?!HTTP/|TLS|SSL)[A-Za-z]"
    r"(?:[\w.!-]*+/v?\d++\.\d++(?!\.\d++\.\d)|[\w-]{0,40}(?i:bot|crawler|spider)(?![\w.]))"
)
_UNQUOTED = r'(?![^"\r]*?Mozilla/)[^"\r]*+'
# A user's name may hold spaces, but not an address with more words after it.
USER_AND_SPACE = r"(?>- (?=\[)|(?![^\[\r]{0,256}?\d[.:][^ \[\r]{0,64}+ [^\[])[^\[\r]*+)"

# What Apache's %{...}t may write, in the order in which `text_logs` puts it together.
TIME_PARTS = {
    "time_year": r"\d{4}",
    "time_short_year": r"\d\d",
    "time_month": r"(?:\d\d|[A-Za-z]++)",
    "time_day": r" ?\d\d?+",
    "time_hour": r" ?\d\d?+",
    "time_minute": r"\d\d",
    "time_second": r"\d\d",
    "time_half": "[AaPp][Mm]",
    "time_zone": r"(?:[+-]\d\d:?\d\d|[A-Z]++)",
}
_SHAPES = TIME_PARTS | {
    "time_epoch": r"\d{10}",
    "time_fraction": r"\d++",
    "status": _STATUS,
    "sc_status": _STATUS,
    "bytes": "[-+0-9]++",
    "date": r"\d{4}-\d\d-\d\d",
    "remote_ident": r"[^ .:|\r]++",  # no address, or a virtual host would pass for the client
    # The variables below are those of `catalog.py`.
    "port": r"\d++",
    "likely_referer": '(?!Mozilla/)[^"]*+',
    # Unless it is a browser's or the last field, `more_fields` takes a closer look.
    "likely_agent": r'(?=Mozilla/|(?!https?:)[^"]*+"(?: "-")?\r)[^"]*+',
    "more_fields": rf'(?:{_UNQUOTED}"[^"\r]*+"){{2,}}+{_UNQUOTED}',
    # These two take no text.
    "unshifted": f"(?!{SHIFTED_STATUS})",
    "no_agent": rf"(?![^\r]*?{BARE_AGENT})",
    "captures": r"(?:\{[^}\r]*+\} )*+",
}
_SHAPES_BEFORE_SPACE = {
    "time_local": f"{_WORD} {_WORD}",
    "request": rf"{_WORD} {_WORD}(?: HTTP/[\d.]++)?",
    "remote_addr": CLIENT,
    "client_ip": _list_of(f"{_IPV4}|{_IPV6}"),
    # A bare address could be the client's, and a bare word could be anything.
    "vhost": rf"(?:{_DOMAIN}|{_NAME}:\d++(?! {_DOMAIN} )|localhost|[-_])",
    "site": _DOMAIN,
    "client_address": f"(?=[^ .:]*+[.:]){CLIENT}",  # unlike `remote_ident`
    "http_x_forwarded_for": _ADDRESSES,
    "proxy_add_x_forwarded_for": _ADDRESSES,
}


def field_pattern(name: str, after: str, last: bool) -> str:
    """The pattern of a variable that is followed by the text `after`."""
    if name in _SHAPES:
        return _SHAPES[name]
    if after.startswith('"'):
        return '[^"]*+'
    if name == "time_local" and after.startswith("]"):
        return r"(?>.{26}(?=\])|[^\]\r]*+)"  # its usual length is far quicker to match
    if name == "http_user_agent" and after == " ":  # it has all that the later fields leave
        return r'[^"\r]{0,1024}'
    if name == "remote_addr" and after == ":":
        return _ADDRESS_BEFORE_PORT
    if not after and not last:  # as in $host$request_uri and $uri$is_args$args
        return r"\??+" if name == "is_args" else rf"[^{'/' * ('uri' not in name)}? \r\"]*+"
    if after[:1] in ("", " "):
        if name in _SHAPES_BEFORE_SPACE or name.startswith("upstream_"):
            return _SHAPES_BEFORE_SPACE.get(name, _UPSTREAMS)
        if not after:
            return r"[^\t\r]*+" if name == "http_user_agent" else r"[^ \t\r]*+"
    first = re.escape(after[0])
    run = rf"[^{first}\r]*+"
    if len(after) == 1 or after[0] != " ":
        return run
    return f"{run}(?>(?:(?!{re.escape(after)}){first}{run})*)"

"""Text formats as data: each is a template in the notation of nginx's `log_format`."""

import re

from pagecast.errors import PagecastError

_COMMON = '$remote_addr $remote_ident $remote_user [$time_local] "$request" $status $bytes'
_COMBINED = _COMMON + ' "$http_referer" "$http_user_agent"'
_CLOUDFRONT = (
    "date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status cs(Referer)"
    " cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id x-host-header"
    " cs-protocol cs-bytes time-taken x-forwarded-for"
)
_IIS = (
    "date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip cs(User-Agent)"
    " cs(Referer) sc-status sc-substatus"
)
W3C_HEADER = "#Fields:"


def w3c(fields: str) -> list[tuple[str, str]]:
    """The names and templates of a W3C field list. Only CloudFront separates with tabs."""
    variables = [f"${{{name}}}" for name in fields.removeprefix(W3C_HEADER).split()]
    return [("iis", " ".join(variables)), ("cloudfront", "\t".join(variables))]


# Each line is read by the first that fits. More fields may follow those of a template.
TEXT_FORMATS = [
    ("combined", _COMBINED),
    ("common", _COMMON),
    ("vhost", "$host " + _COMBINED),
    ("vhost", "$host " + _COMMON),
    (
        "alb",
        "$type $time_iso8601 $elb $remote_addr $target $request_s $target_s $response_s $status"
        ' $target_status $received $sent "$request_method $scheme://$host$request_uri $protocol"'
        ' "$http_user_agent"',
    ),
    w3c(_CLOUDFRONT)[1],
    w3c(_IIS)[0],
]
JSON_FORMATS = [
    "json",
    "native",
    "caddy",
    "traefik",
    "cloudflare",
    "vector",
    "filebeat",
    "fluent-bit",
]
_ALIASES = {"nginx": "combined", "main": "combined", "clf": "common", "vhost_combined": "vhost"}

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
_APACHE_PREFIXES = {"i": "http_", "o": "sent_http_", "C": "cookie_"}
_DIRECTIVE = re.compile(r"%[<>]?!?[\d,]*(?:\{([^}]*)\})?[<>]?(\^t[io]|[a-zA-Z%])")


def templates(setting: str) -> list[tuple[str, str]]:
    """The text formats that `input.format` allows."""
    setting = setting.strip()
    name = _ALIASES.get(setting.lower(), setting.lower())
    if name in ("auto", "w3c", "traefik", "vector", "filebeat", "fluent-bit"):
        return TEXT_FORMATS
    if name in JSON_FORMATS:
        return []
    if named := [entry for entry in TEXT_FORMATS if entry[0] == name]:
        return named
    if setting.startswith(W3C_HEADER):
        return w3c(setting)
    if "$" in setting:
        return [("log_format", _from_nginx(setting))]
    if "%" in setting:
        return [("LogFormat", _from_apache(setting))]
    names = ", ".join(dict.fromkeys([*dict(TEXT_FORMATS), *JSON_FORMATS]))
    raise PagecastError(
        f"input.format: {setting[:40]!r} is no format; paste a log_format or LogFormat, "
        f"or choose from {names}"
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
        if not argument:
            return "[${time_local}]"
        # The name says how many spaces the time holds.
        return "${fraction}" if "frac" in argument else f"${{time{' ' * argument.count(' ')}}}"
    if letter in _APACHE_PREFIXES:
        return f"${{{_APACHE_PREFIXES[letter]}{argument}}}"
    return f"${{{_APACHE.get(letter, 'unused')}}}"

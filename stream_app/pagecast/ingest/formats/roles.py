"""What servers call the parts of a request. One table serves text formats and JSON alike."""

import re
from collections.abc import Iterable, Mapping

from pagecast.settings.input import InputSettings

# Best first. Letter case, `-` and `_` make no difference. Dots lead into JSON objects, and `{}`
# stands for each way to name a request header.
_NAMES = {
    "time": "msec time_iso8601 time_local ts StartUTC StartLocal EdgeStartTimestamp start_time time"
    " timestamp @timestamp datetime EdgeEndTimestamp timestamp(ms) time_epoch time_parts date",
    "date": "date",
    "fraction": "time_fraction",
    "path": "request_uri request.uri RequestPath ClientRequestURI cs-uri-stem cs-uri"
    " x-envoy-origin-path original_url url.original",
    "request": "request request_line",
    "bare_path": "uri url path page ClientRequestPath document_uri request_url",
    "method": "request_method method request.method ClientRequestMethod cs-method http_method verb"
    " req_method http.request.method",
    "query": "args query_string cs-uri-query request_query query",
    "status": "DownstreamStatus EdgeResponseStatus sc-status elb_status_code http_status_code"
    " status_code response_status_code status response_status http_status response_code http_code"
    " http.response.status_code code response",
    "host": "vhost http_host x-host-header request.host RequestHost ClientRequestHost cs-host"
    " cs(Host) url.domain req_host"
    " authority :authority request.headers.Host req.headers.Host site host server_name",
    "address": "request.client_ip request.remote_ip request.remote_addr remote_addr ClientHost"
    " ClientIP c-ip remote_ip ClientAddr remote_address client_address downstream_remote_address"
    " remote_host ip_address client.ip source.ip ip remote client",
    "forwarded": "{X-Forwarded-For} proxy_add_x_forwarded_for forwarded_for xff x-forward-for"
    " {CF-Connecting-IP} {X-Real-IP} {Forwarded}",
    "visitor": "visitor visitor_id uid_got",
    "cookies": "{Cookie} cookies",
    "agent": "{User-Agent} ClientRequestUserAgent likely_agent user_agent.original agent ua",
    "referrer": "{Referer} ClientRequestReferer likely_referer http_referrer referrer"
    " http.request.referrer",
    "purpose": "{Sec-Purpose} {X-Sec-Purpose} {Purpose} {X-Purpose} {X-Moz}",
    "content_type": "sent_http_content_type resp_headers.Content-Type sc-content-type"
    " downstream_Content-Type EdgeResponseContentType",
    # Not a CDN's own fields: they describe many caches, and the warmer follows one.
    "cache": "upstream_cache_status cache_status Varnish:handling Varnish:hitmiss"
    " sent_http_x_cache_status sent_http_x_cache",
}
_HEADER = r"http_\1 request.headers.\1 req.headers.\1 request_\1 RequestHeaders.\1 cs(\1) \1"
_HEADER += r" req_\1 header_\1 headers_\1 req_header_\1 request_header_\1"
_ID_COOKIE = re.compile(r"cookie_(.*(sess|visitor).*|(.*_)?(s|u|v|uu|user)?id|_ga)")


def plain(name: str) -> str:
    return name.lower().replace("-", "_")


def _key(name: str) -> str:
    return plain(name).replace("_", "")


NAMES = {role: _key(re.sub(r"\{(.*?)\}", _HEADER, names)).split() for role, names in _NAMES.items()}
_ROLES = {name: role for role, names in reversed(NAMES.items()) for name in names}


def role_of(name: str) -> str | None:
    return "visitor" if _ID_COOKIE.fullmatch(plain(name)) else _ROLES.get(_key(name))


def assign_roles(
    names: Iterable[str], settings: InputSettings, fields: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Which of a format's fields plays each role. Roles that would go unused are left out.

    `input.fields` comes first, then the format's own `fields`, then the usual names.
    """
    offered: dict[str, str] = {}
    for name in names:
        offered.setdefault(_key(name), name)
    wanted = dict(NAMES)
    if settings.cookie:
        wanted["visitor"] = [_key(f"{at}{settings.cookie}") for at in ("cookie_", "cookies.")]
    else:
        cookies = [key for key, name in offered.items() if _ID_COOKIE.fullmatch(plain(name))]
        wanted["visitor"] = [*NAMES["visitor"], *cookies]
        del wanted["cookies"]

    given = [*(fields or {}).items(), *settings.fields.items()]
    roles = {role: offered[_key(name)] for role, name in given if _key(name) in offered}
    chosen = set(roles)
    for role, choices in wanted.items():
        found = next((offered[key] for key in choices if key in offered), None)
        if found and role not in roles and found not in roles.values():
            roles[role] = found

    # `$uri` is the path after rewrites, so it is the last choice.
    bare_path = roles.pop("bare_path", None)
    if "request" in roles and ("path" not in roles or "request" in chosen or "method" not in roles):
        unused = {"request"} if "path" in chosen else {"path", "method", "query"}
    else:
        unused = {"request"}
        if bare_path:
            roles.setdefault("path", bare_path)
    if plain(roles.get("time", "")) != "time":
        unused.add("date")
    if plain(roles.get("time", "")) in ("msec", "timestamp"):
        unused.add("fraction")
    return {role: name for role, name in roles.items() if role not in unused}


def missing_role(roles: Iterable[str]) -> str | None:
    """What a format must log, and does not."""
    have = set(roles)
    if "time" not in have:
        return "time"
    if not have & {"request", "path"}:
        return "request"
    return None if have & {"address", "forwarded", "visitor", "cookies"} else "address"

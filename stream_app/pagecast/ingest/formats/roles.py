"""What servers call the parts of a request. One table serves text formats and JSON alike."""

import re
from collections.abc import Iterable

from pagecast.settings.input import InputSettings

# Best first. Dots lead into JSON objects. `{}` stands for each way to name a request header.
_NAMES = {
    "time": "msec time_iso8601 time_local ts StartUTC StartLocal EdgeStartTimestamp time"
    " timestamp @timestamp datetime date_time EdgeEndTimestamp timestamp(ms) date",
    "date": "date",
    "path": "request_uri request.uri RequestPath ClientRequestURI cs-uri-stem cs-uri",
    "request": "request request_line",
    "bare_path": "uri url path page ClientRequestPath document_uri request_path request_url",
    "method": "request_method method request.method RequestMethod ClientRequestMethod cs-method"
    " http_method verb",
    "query": "args query_string cs-uri-query query",
    "status": "status DownstreamStatus EdgeResponseStatus sc-status elb_status_code status_code"
    " response_status http_status response_code code response",
    "host": "vhost http_host x-host-header request.host RequestHost ClientRequestHost cs-host"
    " cs(Host) site host server_name",
    "address": "request.client_ip request.remote_ip request.remote_addr remote_addr ClientHost"
    " ClientIP c-ip client_ip remote_ip ClientAddr client_addr remote_address client remote ip",
    "forwarded": "{X-Forwarded-For} proxy_add_x_forwarded_for forwarded_for xff"
    " {CF-Connecting-IP} {X-Real-IP} {Forwarded}",
    "visitor": "visitor visitor_id uid_got",
    "cookies": "{Cookie} cookies",
    "agent": "{User-Agent} ClientRequestUserAgent useragent agent ua",
    "referrer": "{Referer} ClientRequestReferer http_referrer referrer",
    "purpose": "{Sec-Purpose} {Purpose} {X-Moz}",
    "content_type": "sent_http_content_type resp_headers.Content-Type sc-content-type"
    " downstream_Content-Type EdgeResponseContentType",
}
_HEADER = r"http_\1 request.headers.\1 request_\1 RequestHeaders.\1 cs(\1) \1"
_ID_COOKIE = re.compile(r"cookie_(.*(sess|visitor).*|(.*_)?(s|u|v|uu|user)?id|_ga)")


def plain(name: str) -> str:
    return name.lower().replace("-", "_")


NAMES = {
    role: plain(re.sub(r"\{(.*?)\}", _HEADER, names)).split() for role, names in _NAMES.items()
}


def assign_roles(names: Iterable[str], settings: InputSettings) -> dict[str, str]:
    """Which of a format's fields plays each role. Roles that would go unused are left out."""
    offered = {plain(name): name for name in names}
    wanted = dict(NAMES)
    if settings.cookie:
        wanted["visitor"] = [plain(f"{at}{settings.cookie}") for at in ("cookie_", "cookies.")]
    else:
        wanted["visitor"] = [*NAMES["visitor"], *filter(_ID_COOKIE.fullmatch, offered)]
        del wanted["cookies"]

    roles: dict[str, str] = {
        role: offered[plain(name)]
        for role, name in settings.fields.items()
        if plain(name) in offered
    }
    chosen = set(roles)
    for role, choices in wanted.items():
        name = next((offered[name] for name in choices if name in offered), None)
        if name and role not in roles and name not in roles.values():
            roles[role] = name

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
    if "address" in roles and not settings.trusted_proxies:
        unused.add("forwarded")
    if "host" not in roles and "purpose" not in roles:
        unused.add("referrer")  # it could be any site's, and there is no prefetch to confirm
    return {role: name for role, name in roles.items() if role not in unused}


def missing_role(roles: Iterable[str]) -> str | None:
    """What a format must log, and does not."""
    have = set(roles)
    if "time" not in have:
        return "time"
    if not have & {"request", "path"}:
        return "request"
    return None if have & {"address", "forwarded", "visitor", "cookies"} else "address"

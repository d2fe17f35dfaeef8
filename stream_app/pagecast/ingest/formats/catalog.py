"""Every log format that is recognised without a setting. A new format is a row here.

A text format is a template in the notation of nginx's `log_format`. A JSON format is known by a
key. In both, `roles.py` says what a field's name means. Wrappers are in `wrappers.py`.
"""

from collections.abc import Mapping
from typing import NamedTuple

W3C_HEADER = "#Fields:"


class Template(NamedTuple):
    """More fields may follow those of `text`."""

    name: str
    text: str
    only_if_named: bool = False  # its lines could be of another format as well
    url_names_site: bool = True  # as in `GET https://example.org/ HTTP/1.1`


class JsonFormat(NamedTuple):
    name: str
    key: str  # that only this format has
    fields: Mapping[str, str] = {}  # by role, where `roles.py` would choose wrongly


def w3c(fields: str) -> list[Template]:
    """The templates of a W3C field list. Only CloudFront separates with tabs."""
    variables = [f"${{{name}}}" for name in fields.removeprefix(W3C_HEADER).split()]
    return [Template("iis", " ".join(variables)), Template("cloudfront", "\t".join(variables))]


def _clf(name: str, start: str, only_if_named: bool = False) -> list[Template]:
    """`start`, then the rest of the common log format, alone or with referrer and user agent."""
    request = f'{start} $remote_user [$time_local] "$request"'
    combined = f'{request} $status $bytes "$likely_referer" "$likely_agent"'
    common = f"{request} $unshifted$status $bytes"
    return [
        Template(name or "combined", combined, only_if_named),
        Template(name or "common", f"{common}$no_agent", only_if_named),
        Template(name or "combined", f"{common} $more_fields", only_if_named),
    ]


_CLOUDFRONT = (
    "date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status cs(Referer)"
    " cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id x-host-header"
    " cs-protocol cs-bytes time-taken x-forwarded-for"
)
_IIS = (
    "date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip cs(User-Agent)"
    " cs(Referer) sc-status sc-substatus"
)
# Envoy adds its peer to X-Forwarded-For, so that header is the client's address.
_ENVOY_START = '[$start_time] "$request" $status $flags'
_ENVOY_END = (
    '$bytes $bytes $duration $service_time "$remote_addr" "$http_user_agent" "$request_id"'
    ' "$authority" "$upstream"'
)
_NPM = (
    '$status - $request_method $scheme $host "$request_uri" [Client $remote_addr] [Length $bytes]'
    " [Gzip $ratio]"
)

# Of the rows with one name, the first that fits reads a line. Rows with different names may be
# tried in any order, so they must not both fit one.
TEXT_FORMATS = [
    *_clf("", "$remote_addr $remote_ident"),  # also varnishncsa's and ingress-nginx's
    *_clf("vhost", "$vhost $client_address $remote_ident"),
    *_clf("vhost", "$client_ip $site $remote_ident"),
    *_clf("vhost", "$host $remote_addr $remote_ident", only_if_named=True),
    *_clf("lighttpd", "$client_ip $site"),
    Template(
        "alb",
        "$type $time_iso8601 $elb $remote_addr:$port $target $request_s $target_s $response_s"
        ' $status $target_status $received $sent "$request_method $scheme://$host$request_uri'
        ' $protocol" "$http_user_agent"',
    ),
    Template(
        "haproxy",
        "$remote_addr:$port [$time_local.$time_fraction] $frontend $server $timers $status $bytes"
        ' $cookie_in $cookie_out $state $connections $queues $captures"$request"',
        url_names_site=False,  # it logs the host for HTTP/2 only, which would split each site
    ),
    Template("envoy", f"{_ENVOY_START} {_ENVOY_END}"),
    Template(
        "istio",
        f'{_ENVOY_START} $details $termination "$failure" {_ENVOY_END} $cluster $upstream_local'
        " $downstream_local $forwarded_for",
    ),
    Template(
        "heroku",
        '$time at=$level method=$method path="$request_uri" host=$host request_id=$request_id'
        ' fwd="$remote_addr" dyno=$dyno status=$status bytes=$size',
    ),
    Template(
        "nginx-proxy-manager",
        f"[$time_local] $upstream_cache_status $upstream_status {_NPM} [Sent-to $server]"
        ' "$http_user_agent" "$http_referer"',
    ),
    Template("nginx-proxy-manager", f'[$time_local] {_NPM} "$http_user_agent" "$http_referer"'),
    w3c(_CLOUDFRONT)[1],
    w3c(_IIS)[0],
]

# An object that has none of these keys is read as plain `json`.
JSON_FORMATS = [
    JsonFormat("caddy", "request.uri"),
    JsonFormat("traefik", "StartUTC"),
    JsonFormat("cloudflare", "EdgeStartTimestamp"),
    JsonFormat("google", "httpRequest"),
    # Its `host` is the one that was sent to the backend.
    JsonFormat("azure-gateway", "properties.originalHost", {"host": "properties.originalHost"}),
    JsonFormat("azure-front-door", "properties.requestUri"),
    JsonFormat(
        "istio",
        "downstream_remote_address",
        {"address": "x_forwarded_for", "forwarded": "downstream_remote_address"},
    ),
]

# A line is a CDN's own request, not a visitor's, if one of these keys has such a value.
SUBREQUESTS = {
    "ClientRequestSource": "(?!eyeball|orangeToOrange|unknown).+",
    "WorkerSubrequest": "[Tt]rue",
    "ParentRayID": "0*[1-9a-f].*",
    "properties.isReceivedFromClient": "[Ff]alse",
}

ALIASES = {
    "nginx": "combined",
    "main": "combined",
    "varnishncsa": "combined",
    "clf": "common",
    "vhost_combined": "vhost",
}

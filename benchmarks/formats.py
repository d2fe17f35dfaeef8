"""The same requests in each log format, through `replay`."""

import json
from datetime import UTC, datetime
from urllib.parse import quote

from benchmarks.measure import PAGECAST, cost, medians, table
from benchmarks.traffic import news
from pagecast.demo.simulate import AGENTS, ASSETS
from pagecast.events import Kind

SIZES = 1000, 400_000
HOST = "www.example.org"


def combined(at, client, path, agent):
    return f'{common(at, client, path, agent)} "https://{HOST}/" "{agent}"'


def common(at, client, path, agent):
    return f'{client} - - [{at:%d/%b/%Y:%H:%M:%S %z}] "GET {path} HTTP/1.1" 200 512'


def as_json(*names):
    """Of the time, client, path, agent, method and status."""
    return lambda at, *rest: json.dumps(
        dict(zip(names, (at.isoformat(), *rest, "GET", 200), strict=True))
    )


def caddy(at, client, path, agent):
    request = {"client_ip": client, "method": "GET", "host": HOST, "uri": path}
    request["headers"] = {"User-Agent": [agent], "Accept": ["*/*"]}
    entry = {"level": "info", "ts": at.timestamp(), "logger": "http.log.access", "status": 200}
    return json.dumps(entry | {"request": request, "resp_headers": {"Server": ["Caddy"]}})


FORMATS = {
    "common": common,
    "combined": combined,
    "vhost": lambda *request: f"{HOST}:443 {combined(*request)}",
    "nginx JSON": as_json(
        "time_iso8601", "remote_addr", "request_uri", "http_user_agent", "request_method", "status"
    ),
    "Caddy": caddy,
    "Traefik": as_json(
        *("StartUTC", "ClientHost", "RequestPath", "request_User-Agent"),
        *("RequestMethod", "DownstreamStatus"),
    ),
    "Cloudflare": as_json(
        *("EdgeStartTimestamp", "ClientIP", "ClientRequestURI", "ClientRequestUserAgent"),
        *("ClientRequestMethod", "EdgeResponseStatus"),
    ),
    "IIS": lambda at, client, path, agent: (
        f"{at:%F %T} 192.0.2.1 GET {path} - 443 - {client} {agent.replace(' ', '+')} - 200 0"
    ),
    "CloudFront": lambda at, client, path, agent: (
        f"{at:%F %T} FRA2 512 {client} GET d1.cloudfront.net {path} 200 - {quote(agent)} - - Hit "
        f"id {HOST} https 99 0.01 -"
    ).replace(" ", "\t"),
    "ALB": lambda at, client, path, agent: (
        f"https {at:%FT%T.%fZ} app/web/1 [{client}]:2817 192.0.2.1:80 0.0 0.1 0.0 200 200 99 512 "
        f'"GET https://{HOST}:443{path} HTTP/1.1" "{agent}"'
    ),
    "HAProxy": lambda at, client, path, agent: (
        f"{client}:2817 [{at:%d/%b/%Y:%T}.{at.microsecond // 1000:03}] web~ app/a1 0/0/1/4/5 200 "
        f'512 - - ---- 1/1/0/0/0 0/0 {{{HOST}|{agent}}} "GET {path} HTTP/1.1"'
    ),
    "Envoy": lambda at, client, path, agent: (
        f'[{at:%FT%T}.{at.microsecond // 1000:03}Z] "GET {path} HTTP/1.1" 200 - 0 512 4 3 '
        f'"{client}" "{agent}" "0c1f" "{HOST}" "192.0.2.1:80"'
    ),
    "CRI": lambda at, *rest: f"{at:%FT%T.%fZ} stdout F {combined(at, *rest)}",
    "syslog": lambda at, *rest: f"{at:%b %e %T} web1 nginx: {combined(at, *rest)}",
    "Vector, Filebeat": lambda *request: json.dumps({"message": combined(*request), "host": "a"}),
    "Fluent Bit": lambda *request: json.dumps({"log": combined(*request), "stream": "stdout"}),
}


def requests(total):
    found = []
    for events in news(500):
        views = events[events.kind == Kind.VIEW]
        for time, client, page in zip(views.time.tolist(), views.visitor, views.page, strict=True):
            agent = AGENTS[int(client.rpartition(":")[2], 16) % len(AGENTS)]
            at = datetime.fromtimestamp(time, UTC)
            found += [(at, client, path, agent) for path in (page, *ASSETS)]
        if len(found) >= total:
            return found[:total]
    raise AssertionError


def run(folder, runs):
    log, out, every_request = folder / "log", folder / "out", requests(max(SIZES))

    def measure(write):
        for size in SIZES:
            log.write_text("".join(write(*request) + "\n" for request in every_request[:size]))
            command = [*PAGECAST, "replay", log, "--out", out]
            cpu_s, wall_s, _ = medians(cost(command) for _ in range(runs))
            summary = json.loads(out.read_text().splitlines()[-1])
            assert summary["views"] == size // 4, summary
            yield wall_s if size == SIZES[0] else size / cpu_s

    columns = "Format", f"{SIZES[0]:,} lines, wall s", f"{SIZES[1]:,} lines, lines a CPU s"
    table("Formats", columns, ((name, *measure(write)) for name, write in FORMATS.items()))

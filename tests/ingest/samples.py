"""One request in every format that is recognised without a setting."""

import json

from tests.ingest.lines import BROWSER, CLIENT, ISO, NOON, STAMP

HOST = "www.example.org"
REQUEST = '"GET /a?x=1 HTTP/1.1" 200 5'
COMMON = f"{CLIENT} - - [{STAMP}] {REQUEST}"
COMBINED = f'{COMMON} "-" "{BROWSER}"'
CLOUDFRONT = (
    f"2026-03-10 12:00:00 FRA2 5 {CLIENT} GET d1.cloudfront.net /a 200 - "
    f"{BROWSER.replace(' ', '%20')} x=1 - Hit id {HOST} https 9 0.001 - TLSv1.3"
).replace(" ", "\t")
IIS = f"2026-03-10 12:00:00 10.0.0.1 GET /a x=1 443 - {CLIENT} {BROWSER.replace(' ', '+')} - 200 0"
NGINX_JSON = {
    "time_local": STAMP,
    "remote_addr": CLIENT,
    "request": "GET /a?x=1 HTTP/2.0",
    "status": "200",
    "http_user_agent": BROWSER,
}
CADDY = {
    "ts": NOON,
    "msg": "handled request",
    "status": 200,
    "request": {
        "remote_ip": "10.0.0.1",
        "client_ip": CLIENT,
        "method": "GET",
        "host": f"{HOST}:443",
        "uri": "/a?x=1",
        "headers": {"User-Agent": [BROWSER]},
    },
}
TRAEFIK = {
    "ClientAddr": f"{CLIENT}:4000",
    "DownstreamStatus": 200,
    "OriginStatus": 0,
    "RequestHost": HOST,
    "RequestMethod": "GET",
    "RequestPath": "/a?x=1",
    "StartUTC": "2026-03-10T12:00:00.000000001Z",
    "request_User-Agent": BROWSER,
    "time": "2026-03-10T12:00:09Z",
}
CLOUDFLARE = {
    "ClientIP": CLIENT,
    "ClientRequestHost": HOST,
    "ClientRequestMethod": "GET",
    "ClientRequestURI": "/a?x=1",
    "EdgeResponseStatus": 200,
    "EdgeStartTimestamp": int(NOON) * 10**9,
}
URL = f"https://{HOST}:443/a?x=1"
ENVOY = (
    f'[2026-03-10T12:00:00.000Z] "GET /a?x=1 HTTP/2" 200 - %s0 5 4 3 "203.0.113.1,{CLIENT}" '
    f'"{BROWSER}" "0c1f" "{HOST}" "10.0.0.2:80"'
)
HAPROXY = (
    f"{CLIENT}:4000 [10/Mar/2026:12:00:00.000] web~ app/a1 0/0/1/4/+5 200 +5 - - ---- 1/1/0/0/0"
    f' 0/0 %s"GET {URL} HTTP/2.0"'
)
HEROKU = (
    f'at=info method=GET path="/a?x=1" host={HOST} request_id=1 fwd="203.0.113.1, {CLIENT}" '
    "dyno=web.1 connect=1ms service=2ms status=200 bytes=5 protocol=https"
)
NPM = f'200 - GET https {HOST} "/a?x=1" [Client {CLIENT}] [Length 5] [Gzip -] %s"{BROWSER}" "-"'
GOOGLE = {"remoteIp": f"{CLIENT}:5", "requestMethod": "GET", "requestUrl": URL, "status": 200}
GATEWAY = {"clientIP": CLIENT, "httpMethod": "GET", "requestUri": "/a", "httpStatus": 200}
AZURE = {"clientIp": CLIENT, "httpMethod": "GET", "requestUri": URL, "httpStatusCode": "200"}
ISTIO = {
    "start_time": ISO,
    "method": "GET",
    "path": "/a?x=1",
    "response_code": 200,
    "authority": HOST,
    "x_forwarded_for": None,
    "downstream_remote_address": f"{CLIENT}:5000",
}
PINO = {
    "time": NOON * 1000,
    "req": {"method": "GET", "url": "/a", "remoteAddress": CLIENT, "headers": {"host": HOST}},
    "res": {"statusCode": 200},
}
ECS = {
    "@timestamp": ISO,
    "source": {"ip": CLIENT},
    "host": {"name": "web1"},
    "url": {"original": "/a?x=1", "domain": HOST},
    "http": {"request": {"method": "GET"}, "response": {"status_code": 200}},
    "user_agent": {"original": BROWSER},
}
PARSED = {"timestamp": ISO, "request": "GET /a HTTP/1.1", "status": 200, "source_type": "file"}
LATER = "2026-03-11T00:00:00Z"  # an envelope's own time and host are the shipper's

RECOGNISED = {
    "common": (COMMON, "default"),
    "common, timed": (COMMON + " 1234", "default"),
    "combined": (COMBINED, "default"),
    "nginx main": (COMBINED + ' "-"', "default"),
    "traefik text": (COMBINED + ' 7 "web@docker" "http://10.0.0.2:80" 3ms', "default"),
    "a user with a space": (COMBINED.replace("- - [", "- Jo Doe ["), "default"),
    "another zone": (COMBINED.replace("12:00:00 +0000", "17:45:00 +0545"), "default"),
    "a zone west": (COMBINED.replace("12:00:00 +0000", "08:30:00 -0330"), "default"),
    "vhost": (f"WWW.example.org:443 {COMBINED}", HOST),
    "vhost common": (f"{HOST} {COMMON}", HOST),
    "alb": (
        f"h2 2026-03-10T12:00:00.000000Z app/lb/1 {CLIENT}:2817 10.0.0.1:80 0.000 0.001 0.000 "
        f'200 200 34 366 "GET https://{HOST}:443/a?x=1 HTTP/2.0" "{BROWSER}" - - arn "Root=1"',
        HOST,
    ),
    "client, then host": (COMBINED.replace(CLIENT, f"{CLIENT} {HOST}"), HOST),
    "lighttpd": (COMBINED.replace(f"{CLIENT} -", f"{CLIENT} {HOST}"), HOST),
    "a field before the referrer": (f'{COMMON} 0.004 "-" "{BROWSER}"', "default"),
    "varnishncsa": (COMBINED.replace("/a?x=1", URL), HOST),
    "haproxy": (HAPROXY % "", "default"),
    "haproxy, captures": (HAPROXY % f"{{|{HOST}|{BROWSER}}} {{text/html}} " + " 0/0/0 x", HOST),
    "envoy": (ENVOY % "", HOST),
    "istio": (ENVOY % 'via_upstream - "-" ' + " in|80|| - 10.0.0.2:80 10.0.0.3:0 - default", HOST),
    "heroku": (f"{ISO} heroku[router]: {HEROKU}", HOST),
    "heroku, drained": (f"271 <158>1 {ISO} host heroku router - {HEROKU}", HOST),
    "heroku, shipped": ({"timestamp": ISO, "message": HEROKU}, HOST),
    "nginx proxy manager": (f"[{STAMP}] - 502, 200 " + NPM % "[Sent-to app] ", HOST),
    "nginx proxy manager, standard": (f"[{STAMP}] " + NPM % "", HOST),
    "google": ({"timestamp": ISO, "httpRequest": GOOGLE, "jsonPayload": {}}, HOST),
    "azure": ({"time": ISO, "properties": AZURE | {"isReceivedFromClient": True}}, HOST),
    "azure gateway": (
        {"timeStamp": ISO, "properties": GATEWAY | {"host": "10.0.0.4:80", "originalHost": HOST}},
        HOST,
    ),
    "istio json": (ISTIO, HOST),
    "nested json": (PINO, HOST),
    "elastic common schema": (ECS, HOST),
    "an empty address": (NGINX_JSON | {"remote_addr": "", "x_forwarded_for": CLIENT}, "default"),
    "parsed by vector": (PARSED | {"client": CLIENT, "host": "web1"}, "default"),
    "parsed as apache": (PARSED | {"host": CLIENT, "user": "-"}, "default"),
    "cloudfront": (CLOUDFRONT, HOST),
    "iis": (IIS + " 0 15", "default"),
    "nginx json": (NGINX_JSON, "default"),
    "caddy": (CADDY, HOST),
    "traefik": (TRAEFIK, HOST),
    "cloudflare": (CLOUDFLARE, HOST),
    "native": ({"type": "request", "time": ISO, "visitor": CLIENT, "page": "/a?x=1"}, "default"),
    "native, loose": (
        {"time": str(NOON), "visitor": CLIENT, "page": "/a", "site": None},
        "default",
    ),
    "vector": ({"message": COMBINED, "host": "web1", "timestamp": LATER}, "default"),
    "filebeat": ({"@timestamp": LATER, "log": {"offset": 0}, "message": COMBINED}, "default"),
    "fluent bit": ({"@timestamp": 1.5, "log": COMBINED + "\n"}, "default"),
    "json in an envelope": ({"message": json.dumps(CADDY), "timestamp": LATER}, HOST),
    "docker in filebeat": ({"message": json.dumps({"log": COMMON, "time": LATER})}, "default"),
}
LINES = [text if isinstance(text, str) else json.dumps(text) for text, _ in RECOGNISED.values()]

"""Every format gives the same view of the same request."""

import json

import pytest

from pagecast.errors import PagecastError
from pagecast.events import Kind
from tests.ingest.lines import BROWSER, CLIENT, ISO, NOON, STAMP, history, line, read, rows, views
from tests.ingest.samples import (
    AZURE,
    CADDY,
    CLOUDFLARE,
    CLOUDFRONT,
    COMBINED,
    COMMON,
    HOST,
    LINES,
    NGINX_JSON,
    RECOGNISED,
    REQUEST,
)


def assert_is_the_view(batch, site):
    ((time, kind, amount, found_site, visitor, page, *_),) = rows(batch.events)
    assert (time, kind, amount, found_site, page) == (NOON, Kind.VIEW, 1, site, "/a")
    assert visitor.split()[0] == CLIENT


@pytest.mark.parametrize(
    ("name", "text"), [*zip(RECOGNISED, LINES, strict=True)], ids=list(RECOGNISED)
)
def test_a_format_is_recognised_in_a_record_and_in_a_file(name, text, tmp_path):
    (log := tmp_path / "log").write_text(text + "\r\n")
    assert_is_the_view(read(text), RECOGNISED[name][1])
    assert_is_the_view(history([log]), RECOGNISED[name][1])


def test_formats_may_be_mixed():
    assert rows(read(*LINES).events) == [row for text in LINES for row in rows(read(text).events)]


def test_the_format_is_reported(tmp_path, caplog):
    (log := tmp_path / "log").write_text(json.dumps(CADDY))
    with caplog.at_level("INFO", "pagecast"):
        history([log])
    assert caplog.messages == ["Input format: caddy"]


PASTED = [
    (
        """log_format timed '$host|$remote_addr [$time_local] '  # the start
                            '$request_method $uri$is_args$args $status $upstream_addr end';""",
        f"{HOST}|{CLIENT} [{STAMP}] GET /a?x=1 200 10.0.0.1:80, 10.0.0.2:80 end",
    ),
    (
        "$msec\\t$remote_addr\\t$request\\t$scheme://$host$request_uri\\t$status\\t$http_user_agent",
        f"{NOON}\t{CLIENT}\tGET /a?x=1 HTTP/1.1\thttps://{HOST}/a?x=1\t200\t{BROWSER}",
    ),
    (
        r'LogFormat "%v:%p %h %l %u %t \"%r\" %>s %O \"%{Referer}i\" \"%{User-Agent}i\"" full',
        f"{HOST}:80 {COMBINED}",
    ),
    (
        "%{%Y-%m-%d %H:%M:%S}t %{Host}i %a %m %U%q %>s %D",
        f"2026-03-10 12:00:00 {HOST} {CLIENT} GET /a?x=1 200 17",
    ),
    (
        """log_format j escape=json '{"t":$msec,"c":{"ip":"$remote_addr"},"h":"$host",'
                                    '"r":"$request","s":$status}';""",
        json.dumps({"t": NOON, "c": {"ip": CLIENT}, "h": HOST, "r": "GET /a HTTP/1.1", "s": 200}),
    ),
    ("#Fields: date time c-ip cs-host cs-uri-stem", f"2026-03-10 12:00:00 {CLIENT} {HOST} /a"),
    ("vhost", f"{HOST} {COMBINED}"),
]


@pytest.mark.parametrize(("log_format", "text"), PASTED)
def test_a_format_can_be_pasted_or_named(log_format, text):
    assert_is_the_view(read(text, format=log_format), HOST)


@pytest.mark.parametrize(
    ("directives", "text"),
    [
        ("[%{%d/%b/%Y %T}t.%{msec_frac}t %{%z}t]", "[10/Mar/2026 14:00:00.125 +0200]"),
        ("%{%F}t %D %{%T}t.%{usec_frac}t%{%z}t", "2026-03-10 17 07:00:00.125000-0500"),
        ("%{begin:%d/%m/%y %r}t,%{begin:msec_frac}t", "10/03/26 12:00:00 PM,125"),
        ("%{%a %b %e %T %Z %Y}t %{msec_frac}t", "Tue Mar 10 13:00:00 CET 2026 125"),
        ("%{sec}t%{msec_frac}t", f"{NOON:.0f}125"),
        ("%{msec}t", f"{NOON:.0f}125"),
        ("%t %{msec_frac}t", f"[{STAMP}] 125"),
    ],
)
def test_apache_may_build_a_time_from_parts(directives, text):
    batch = read(f"{CLIENT} {text} {REQUEST}", format=f'%h {directives} "%r" %>s %b')
    assert views(batch, "time") == [NOON + 0.125]


@pytest.mark.parametrize("address", ["2001:db8:1:2:3:4:5:6", "2001:db8::7", "::1"])
@pytest.mark.parametrize("name", ["alb", "haproxy"])
def test_a_port_is_no_part_of_an_ipv6_address(name, address):
    (visitor,) = views(read(RECOGNISED[name][0].replace(CLIENT, address)), "visitor")
    assert visitor.split()[0] == address


SPARE = ["0.004", "17", "HIT", HOST, "10.0.0.7", f'"{HOST}"', '"-"', '"0.004"', '"TLSv1.3/AES"']


@pytest.mark.parametrize("spare", [*SPARE, "2026-03-10T12:00:00Z", "3f2a9c0b7d1e4f60"])
def test_a_spare_field_anywhere_is_read_rightly_or_refused(spare):
    for agent, skipped in ((BROWSER, {}), ("curl/8.5", {"bot": 1}), ("Googlebot", {"bot": 1})):
        fields = [CLIENT, "-", "-", f"[{STAMP}]", REQUEST, '"https://example.net/"', f'"{agent}"']
        for at in range(len(fields) + 1):
            batch = read(" ".join([*fields[:at], spare, *fields[at:]]))
            if at > 4 or batch.lines.skipped != {"malformed": 1}:
                assert batch.lines.skipped == skipped, at
                assert views(batch, "visitor") == [f"{CLIENT} {agent}"] * (not skipped), at
                assert batch.events.site[0] in ("default", HOST), at


def test_a_user_agent_may_look_like_a_referrer():
    assert read(line(agent="http://example.net/about")).lines.skipped == {"bot": 1}


def test_a_host_that_could_be_something_else_needs_the_format_named(tmp_path):
    (log := tmp_path / "log").write_text(f"intranet {COMBINED}\n10.0.0.7 {COMBINED}\n")
    with pytest.raises(PagecastError, match="--format vhost"):
        history([log])
    assert views(history([log], format="vhost"), "site") == ["intranet", "10.0.0.7"]


def test_a_status_is_found_under_its_usual_names_and_never_made_up(tmp_path):
    request = {"time": ISO, "ip": CLIENT, "url": "/a"}
    others = [{"statusCode": 404}, {"status": "info", "http": {"status_code": 404}}]
    assert read(*(json.dumps(request | more) for more in others)).lines.skipped == {"status": 2}
    assert views(read(json.dumps(request))) == ["/a"]
    for more, cause in (({"sc": 404}, "no status among"), ({"status": "ok"}, "status is not one")):
        (log := tmp_path / "log").write_text(json.dumps(request | more))
        with pytest.raises(PagecastError, match=cause):
            history([log])


def test_a_client_in_json_is_an_address_or_a_host_name():
    good = ["pc7.example.net", "[2001:db8::7]:80", "unknown, 10.0.0.7", "unix:", "-", ""]
    lines = [json.dumps(NGINX_JSON | {"remote_addr": text}) for text in [*good, ISO, "Mar 10"]]
    assert read(*lines).lines.skipped == {"malformed": 2}
    assert read(*lines, fields={"address": "remote_addr"}).lines.skipped == {}


def test_a_cdns_own_requests_count_nowhere():
    marks = {"ClientRequestSource": "earlyHintsCache", "WorkerSubrequest": True, "ParentRayID": "7"}
    own = [CLOUDFLARE | {key: value} for key, value in marks.items()]
    own.append({"time": ISO, "properties": AZURE | {"isReceivedFromClient": False}})
    visitors = {"ClientRequestSource": "eyeball", "WorkerSubrequest": False, "ParentRayID": "00"}
    batch = read(*map(json.dumps, [*own, CLOUDFLARE | visitors]))
    assert (len(batch.events), views(batch), batch.lines.skipped) == (1, ["/a"], {"subrequest": 4})


def test_a_named_format_excludes_the_others():
    assert read(COMMON, format="combined").lines.skipped == {"malformed": 1}


@pytest.mark.parametrize(
    ("log_format", "message"), [("squid", "is no format"), ("$remote_addr $request", "no time")]
)
def test_a_useless_format_is_refused(log_format, message):
    with pytest.raises(PagecastError, match=f"input.format: .*{message}"):
        read(COMMON, format=log_format)


def test_json_fields_can_be_mapped():
    text = json.dumps({"when": ISO, "http": {"target": "/a", "code": 200}, "who": CLIENT})
    fields = {"time": "when", "path": "http.target", "status": "http.code", "address": "who"}
    assert read(text).lines.skipped == {"malformed": 1}
    assert_is_the_view(read(text, fields=fields), "default")


def test_json_as_nginx_really_writes_it():
    start = json.dumps(NGINX_JSON | {"request": "GET /caf@ HTTP/1.1"}).encode()[:-1]
    lines = [
        start.replace(b"@", rb"\xC3\xA9") + rb',"x":"say \x22:,\x22"}',
        start.replace(b"@", "é".encode()) + b',"x":"\xff","upstream_time":,"bytes":-}',
        start.replace(b"@", b"\xe9") + b"}",
    ]
    assert views(read(*lines)) == ["/caf%C3%A9", "/caf%C3%A9", "/caf%E9"]


def test_w3c_fields_may_change_within_a_file(tmp_path):
    (log := tmp_path / "log").write_text(
        "#Version: 1.0\n#Fields: date time c-ip cs-uri-stem sc-status\n"
        f"2026-03-10 12:00:00 {CLIENT} /a 200\n"
        "#Fields: sc-status cs-uri-stem cs(User-Agent) c-ip date time\n"
        f"200 /b Mozilla/5.0+(X11) {CLIENT} 2026-03-10 12:00:01\n"
        f"200 /c Screaming+Frog+SEO+Spider/1 {CLIENT} 2026-03-10 12:00:02\n"
    )
    batch = history([log], timezone="Asia/Tokyo")
    assert views(batch) == ["/a", "/b"]
    assert views(batch, "time") == [NOON, NOON + 1]
    assert batch.lines.skipped == {"header": 3, "bot": 1}


def test_cloudfront_encodes_twice():
    assert views(read(CLOUDFRONT.replace("/a", "/a%2520b"))) == ["/a%20b"]


def test_one_odd_line(tmp_path):
    odd, log = line("/b", agent=r"Demo \"Tab\" 7\\"), tmp_path / "log"
    log.write_text(line("/a") + odd + line("/c"))
    assert views(history([log])) == ["/a", "/b", "/c"]
    for cut in (len(odd) // 2, len(odd) - 8, odd.index('"-"') + 2):
        log.write_text(line("/a") + odd[:cut] + "\n" + line("/c"))
        batch = history([log])
        assert (views(batch), batch.lines.skipped) == (["/a", "/c"], {"malformed": 1})


def test_a_host_name_as_client():
    lines = [line(client="pc7.example.net"), *[line()] * 998, line(client="pc7.example.net")]
    assert sum(v.startswith("pc7.example.net ") for v in views(read(*lines), "visitor")) == 2


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ({"req_method": "POST"}, "method"),
        ({"reqUserAgent": "curl/8.5.0"}, "bot"),
        ({"header_user_agent": "curl/8.5.0"}, "bot"),
    ],
)
def test_a_key_is_known_behind_the_usual_prefixes(more, reason):
    request = {"time": ISO, "ip": CLIENT, "path": "/a", "status": 200}
    assert read(json.dumps(request | more)).lines.skipped == {reason: 1}

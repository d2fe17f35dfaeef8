"""What is a view, of which page, on which site, and by whom."""

import json
import re

import pytest
from crawleruseragents import CRAWLER_USER_AGENTS_DATA

from pagecast.events import Kind
from pagecast.ingest.classify.agents import BotList
from pagecast.ingest.formats.native import to_json
from tests.ingest.lines import BROWSER, CLIENT, ISO, history, line, read, views

NOISE = {
    "asset": [line(p) for p in ("/a.PNG", "/app.js?v=3", "/f.woff2", "/image/7/big/200x200")],
    "api": [line(p) for p in ("/api/poll?n=1", "/data.json", "/feed/", "/news/sitemap-2.xml")],
    "range": [line("/r.pdf", status=206)],
    "health_check": [line("/healthz"), line("/", agent="kube-probe/1"), line("/health", agent="-")],
    "status": [line(status=status) for status in (301, 404, 499, 101)],
    "method": [line(method="POST"), line(method="HEAD"), line().replace("GET /a HTTP/1.1", "-")],
    "bot": [
        line(agent=agent) for agent in ("curl/8.5.0", "Mozilla/5.0 (compatible; Googlebot/2.1)")
    ],
    "bad_url": [line("/" + "x" * 3000), line("a")],
}


@pytest.mark.parametrize("reason", NOISE)
def test_noise_counts_in_traffic_only(reason):
    batch = read(*NOISE[reason])
    assert batch.lines.skipped == {reason: len(NOISE[reason])}
    assert batch.events.kind.tolist() == [Kind.NOISE] * len(NOISE[reason])


def test_any_request_that_is_answered_5xx_is_an_error_also_once_it_is_shipped():
    native = {"type": "request", "time": ISO, "visitor": "v", "page": "/a", "status": 502}
    failed = [line(status=500), line("/a.png", status=503), line(method="POST", status=504)]
    batch = read(*failed, json.dumps(native), line(status=404))
    assert batch.lines.skipped == {"asset": 1, "method": 1, "status": 3}
    assert batch.events.kind.tolist() == [Kind.ERROR] * 4 + [Kind.NOISE]
    assert read(*to_json(batch.events)).events.kind.tolist() == [Kind.ERROR] * 4 + [Kind.TRAFFIC]


def test_documents_and_cgi_output_are_pages():
    pages = ["/r.pdf", "/n.txt", "/cgi-bin/x.pl", "/images/", "/api/index.html", "/health", "/v1.2"]
    assert views(read(*map(line, pages), line("/c", status=304))) == [*pages, "/c"]


def test_feeds_are_no_pages_wherever_they_are():
    feeds = ["/blog/feed/", "/a/b/feed/atom", "/?feed=rss2", "/post-sitemap.xml", "/tag/x/rss/"]
    feeds += ["/feeds/all.atom.xml", "/blog/index.xml", "/wp-sitemap.xsl", "/feeds/posts/default"]
    pages = ["/tag/rss/", "/feedback", "/feed/horses", "/anatomy.xml", "/blog/feed-the-cat/"]
    batch = read(*map(line, feeds + pages))
    assert (views(batch), batch.lines.skipped) == (pages, {"api": len(feeds)})


def test_a_page_has_one_spelling():
    spellings = ["/caf%c3%a9/%7ejo", "/caf%C3%A9/~jo", "/café/~j%6F", r"/caf\xC3\xA9/~jo"]
    assert set(views(read(*map(line, spellings)))) == {"/caf%C3%A9/~jo"}
    assert views(read(line("/a%2fb"), line("/100%"))) == ["/a%2Fb", "/100%"]


def test_an_images_renditions_are_assets_but_a_gallerys_pages_are_not():
    pages = ["/image/879", "/image/879/red-barn", "/image/879/comments/2", "/images/2019/june"]
    batch = read(*map(line, [*pages, "/image/879/brand", "/img/5/thumbLarge?v=2"]))
    assert (views(batch), batch.lines.skipped) == (pages, {"asset": 2})


def test_a_logged_content_type_tells_assets_from_pages():
    log_format = "$remote_addr $msec $request_uri $sent_http_content_type"
    lines = [f"{CLIENT} 1773144000 /x {kind}" for kind in ("image/png", "application/json", "-")]
    assert read(*lines, format=log_format).lines.skipped == {"asset": 1, "api": 1}


def test_our_own_warming_counts_nowhere():
    native = {"type": "request", "time": ISO, "visitor": "v", "page": "/d"}
    lines = [line(page, agent="pagecast-warm/0.1") for page in ("/d", "/d.png")]
    batch = read(*lines, json.dumps(native | {"user_agent": "pagecast-warm"}))
    assert (len(batch.events), batch.lines.skipped) == (0, {"warming": 3})


def test_settings_overrule_the_defaults():
    lines = [line("/api/guide"), line("/admin/x"), line(agent="curl/8"), line("/b", agent="Mine/1")]
    table = {"pages": ["/api/*"], "not_pages": ["/admin/*"], "not_bots": ["curl"], "bots": ["mine"]}
    batch = read(*lines, **table)
    assert (views(batch), batch.lines.skipped) == (
        ["/api/guide", "/a"],
        {"not_a_page": 1, "bot": 1},
    )


CHROME = "AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0.0.0 Mobile Safari/537.36"
IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148"


@pytest.mark.parametrize(
    "agent",
    [
        BROWSER,
        f"Mozilla/5.0 (Linux; Android 10; Cubot X30) {CHROME}",
        f"Mozilla/5.0 (Linux; Android 10; Odin; wv) {CHROME}",
        f"Mozilla/5.0 (Linux; Android 9; ViewSonic moto g(7)) {CHROME}",
        f"Mozilla/5.0 (Linux; Android 15; CPH2557 Build/AP3A.240617.008; wv) {CHROME} Instagram",
        f"Mozilla/5.0 (Linux; Android 12; V2) {CHROME} SogouMobileBrowser/5.28",
        f"{IPHONE} [FBAN/FBIOS;FBAV/470.0]",
        f"{IPHONE} [Pinterest/iOS]",
        f"{IPHONE} DuckDuckGo/7 Safari/605.1.15",
        f"{IPHONE} Viber/22.0",
        f"Mozilla/5.0 (Windows NT 10.0; Win64; x64) {CHROME} YaBrowser/24.6 Edg/126.0 OPR/111.0",
        "Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 6.1; Trident/4.0)",
        "Lynx/2.9.0 libwww-FM/2.14",
    ],
)
def test_real_browsers_are_not_bots(agent):
    assert views(read(line(agent=agent))) == ["/a"]


def test_the_fast_search_finds_whatever_the_lists_patterns_do():
    bots = BotList([entry["pattern"] for entry in CRAWLER_USER_AGENTS_DATA])
    for entry in CRAWLER_USER_AGENTS_DATA:
        alone = BotList([entry["pattern"]])
        for agent in entry["instances"]:
            assert alone.matches(agent) == bool(re.search(entry["pattern"], agent)), agent
    assert not bots.matches(BROWSER)


def test_tracking_parameters_and_templates():
    targets = ["/a", "/a?", "/a?utm_source=x", "/list?z=1&page=2", "/item/17", "/item/18#top"]
    targets += ["/item/17/reviews", "/docs/a/b", "/a;jsessionid=12", "http://example.org/a"]
    table = {"keep_parameters": ["page"], "templates": ["/item/{id}", "/docs/{rest...}"]}
    assert views(read(*map(line, targets), **table)) == [
        *["/a"] * 3,
        "/list?page=2",
        *["/item/{id}"] * 2,
        *["/item/17/reviews", "/docs/{rest...}", "/a", "/a"],
    ]


def test_each_host_is_a_site_unless_settings_merge_them():
    lines = [f"{host} {line()}" for host in ("Example.org.", "www.example.org:443", "x.net", "-")]
    assert views(read(*lines), "site") == ["example.org", "www.example.org", "x.net", "default"]
    merged = read(*lines, sites={"*example.org": "main", "*": "rest"}, site="own")
    assert views(merged, "site") == ["main", "main", "rest", "own"]


def client_of(text, **table):
    return views(read(text, **table), "visitor")[0].removesuffix(" " + BROWSER)


@pytest.mark.parametrize(
    ("peer", "header", "client"),
    [
        ("203.0.113.5", "198.51.100.9, 2001:db8::7, 203.0.113.4", "2001:db8::7"),
        ("192.0.2.1", "198.51.100.9, 2001:db8::7, 203.0.113.4", "192.0.2.1"),
        ("203.0.113.5:4711", "[2001:db8::7]:443,203.0.113.4:80", "2001:db8::7"),
        ("::ffff:203.0.113.5", "198.51.100.9:50000", "198.51.100.9"),
        ("203.0.113.5", "unknown", "203.0.113.5"),
        ("203.0.113.5", "-", "203.0.113.5"),
    ],
)
def test_forwarded_addresses(peer, header, client):
    proxies = ["203.0.113.0/24"]
    assert client_of(line(client=peer, more=f' "{header}"'), trusted_proxies=proxies) == client
    log_format = "$remote_addr $http_x_forwarded_for $msec $request_uri"
    unquoted = f"{peer} {header} 1773144000 /a"
    assert client_of(unquoted, trusted_proxies=proxies, format=log_format) == client


def test_an_id_or_cookie_is_the_visitor_if_it_is_logged():
    named = "$remote_addr $msec $request_uri $cookie_lang $cookie_sessionid"
    assert client_of(f"{CLIENT} 1773144000 /a en s1", format=named) == "s1"
    assert client_of(f"{CLIENT} 1773144000 /a en -", format=named) == CLIENT
    jar = '$remote_addr $msec $request_uri "$http_cookie"'
    assert client_of(f'{CLIENT} 1773144000 /a "xme=1; me=2"', format=jar, cookie="me") == "2"


@pytest.mark.parametrize(("network", "warned"), [("10.0.0", True), ("81.2.69", False)])
def test_a_proxy_that_hides_the_visitors_is_pointed_out(tmp_path, caplog, network, warned):
    (log := tmp_path / "log").write_text(
        "".join(line(client=f"{network}.{n % 2}") for n in range(200))
    )
    history([log])
    assert ('input.trusted_proxies = ["10.0.0.0", "10.0.0.1"]' in caplog.text) == warned


@pytest.mark.parametrize(("client", "warned"), [("-", True), (CLIENT, False)])
def test_a_log_without_addresses_is_pointed_out(tmp_path, caplog, client, warned):
    (log := tmp_path / "log").write_text(line(client=client) * 200)
    history([log])
    assert ("no client address" in caplog.text) == warned

"""Polling feeds and sitemaps from a server on loopback."""

import gzip
from contextlib import suppress
from email.utils import formatdate

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from hypothesis import given
from hypothesis import strategies as st

from pagecast.events import Kind
from pagecast.ingest.feeds.entries import Entry, FeedError, parse_feed
from pagecast.ingest.feeds.poller import FeedPoller, FeedState
from pagecast.ingest.homes import Homes
from pagecast.support import codec
from tests.ingest.lines import ISO, NOON, settings

SITE = "https://example.org"


def rss(*items):
    body = "".join(
        f"<item><title>T&nbsp;{page}</title><link>{SITE}{page}?utm_source=rss</link>"
        f"<pubDate>{formatdate(NOON + at)}</pubDate></item>"
        for page, at in items
    )
    return f"\n<?xml version='1.0'?><rss><channel><title>x</title>{body}</channel></rss>"


def sitemap(*items, tags=("urlset", "url"), site=SITE):
    body = "".join(
        f"<{tags[1]}><loc>{site}{page}</loc><lastmod>{NOON + at}</lastmod></{tags[1]}>"
        for page, at in items
    )
    return f"<{tags[0]}>{body}</{tags[0]}>"


class Origin:
    def __init__(self):
        self.documents, self.statuses, self.state, self.url = {}, [], None, ""

    async def answer(self, request):
        body = self.documents.get(request.path)
        if isinstance(body, dict):
            self.statuses.append(body["status"])
            return web.Response(**body)
        etag = f'"{hash(body)}"'
        status = (
            503 if body is None else 304 if request.headers.get("If-None-Match") == etag else 200
        )
        self.statuses.append(status)
        return web.Response(status=status, text=body, headers={"ETag": etag})

    async def poll(self, at, *paths, homes=None):
        """With a restart before each poll."""
        poller = FeedPoller(settings(feeds=[self.url + path for path in paths]), self.state)
        self.events = events = (await poller.poll(NOON + at, homes)).events
        assert not len((await poller.poll(NOON + at + 1)).events)
        self.state = codec.decode(codec.encode(poller.state), FeedState)
        news = events[events.amount > 0]
        return list(zip(news.kind.tolist(), news.page, (news.time - NOON).tolist(), strict=True))


@pytest.fixture
async def origin():
    origin, app = Origin(), web.Application()
    app.router.add_get("/{name}", origin.answer)
    async with TestServer(app, host="127.0.0.1") as server:
        origin.url = f"http://127.0.0.1:{server.port}"
        yield origin


async def test_the_first_poll_is_no_spike_and_nothing_counts_twice(origin):
    origin.documents["/rss"] = rss(("/a", -100), ("/b", -50))
    assert await origin.poll(0, "/rss") == []
    assert (origin.events.time.tolist(), origin.events.amount.tolist()) == ([NOON], [0])
    assert await origin.poll(60, "/rss") == []
    assert origin.statuses == [200, 304]

    origin.documents["/rss"] = rss(("/c", 90), ("/b", -50), ("/archive", -(10**7)))
    assert await origin.poll(120, "/rss") == [(Kind.UPLOAD, "/c", 90)]
    origin.documents["/rss"] = rss(("/c", 150), ("/a", -100), ("/early", 10**6))
    assert await origin.poll(180, "/rss") == [
        (Kind.UPDATE, "/c", 150),
        (Kind.UPLOAD, "/early", 180),
    ]


async def test_a_page_in_a_feed_and_an_indexed_sitemap_counts_once(origin):
    def index(*paths):
        return sitemap(*((p, 0) for p in paths), tags=("sitemapindex", "sitemap"), site=origin.url)

    origin.documents = {"/rss": rss(), "/index": index("/one", "/down"), "/one": sitemap(("/a", 0))}
    await origin.poll(0, "/rss", "/index")
    origin.documents |= {
        "/rss": rss(("/b", 30)),
        "/index": index("/one", "/down", "/two"),
        "/down": sitemap(("/was-there", -5)),
        "/two": sitemap(("/b", 30), ("/c", 40)),
    }
    expected = [(Kind.UPLOAD, "/b", 30), (Kind.UPLOAD, "/c", 40)]
    assert await origin.poll(60, "/rss", "/index") == expected


def undated(paths, tags=("urlset", "url"), site=SITE):
    body = "".join(f"<{tags[1]}><loc>{site}{path}</loc></{tags[1]}>" for path in paths)
    return f"<{tags[0]}>{body}</{tags[0]}>"


INDEX = ("sitemapindex", "sitemap")


async def test_every_sitemap_of_a_long_undated_index_gets_its_turn(origin):
    names = [f"/map{n}" for n in range(90)]
    origin.documents = {name: undated([f"{name}/old"]) for name in names}
    origin.documents["/index"] = undated(names, INDEX, origin.url)
    assert await origin.poll(0, "/index") == []
    origin.documents |= {name: undated([f"{name}/old", f"{name}/new"]) for name in names}
    origin.statuses.clear()
    first = {page for _, page, _ in await origin.poll(60, "/index")}
    assert {"/map0/new", "/map89/new"} <= first
    assert len(origin.statuses) == 61
    second = [page for _, page, _ in await origin.poll(120, "/index")]
    assert sorted([*first, *second]) == sorted(f"{name}/new" for name in names)


@pytest.mark.parametrize(("pages", "uploads"), [(2, 2), (500, 0)])
async def test_a_full_sitemap_that_joins_its_index_is_an_old_one(origin, pages, uploads):
    origin.documents = {"/index": undated(["/one"], INDEX, origin.url), "/one": undated(["/a"])}
    await origin.poll(0, "/index")
    paths = [f"/{n}" for n in range(pages)]
    origin.documents["/index"] = undated(["/one", "/two"], INDEX, origin.url)
    origin.documents["/two"] = undated(paths)
    assert len(await origin.poll(60, "/index")) == uploads
    origin.documents["/two"] = undated([*paths, "/new"])
    assert await origin.poll(120, "/index") == [(Kind.UPLOAD, "/new", 120)]


async def test_nested_indexes_are_read_and_other_hosts_are_pointed_out(origin, caplog):
    elsewhere = origin.url.replace("127.0.0.1", "localhost")
    origin.documents = {
        "/index": undated([f"{origin.url}/inner", f"{elsewhere}/other"], INDEX, ""),
        "/inner": undated(["/index", "/one"], INDEX, origin.url),
        "/one": undated(["/a"]),
    }
    await origin.poll(0, "/index")
    assert origin.statuses == [200] * 3
    assert "input.feeds[0]: its sitemaps on other hosts are not read" in caplog.text
    origin.documents["/one"] = undated(["/a", "/b"])
    assert await origin.poll(60, "/index") == [(Kind.UPLOAD, "/b", 60)]


@pytest.mark.parametrize(
    ("status", "headers"),
    [
        (429, {"Retry-After": "300"}),
        (503, {"Retry-After": formatdate(NOON + 360, usegmt=True)}),
        (429, {}),
    ],
)
async def test_a_host_that_asks_for_a_pause_gets_it_and_nothing_is_lost(origin, status, headers):
    origin.documents = {"/rss": rss(), "/map": undated(["/a"])}
    await origin.poll(0, "/rss", "/map")
    origin.documents = {"/rss": {"status": status, "headers": headers}, "/map": undated(["/b"])}
    for at in (60, 120, 359):
        assert await origin.poll(at, "/rss", "/map") == []
    assert origin.statuses == [200, 200, status]
    origin.documents["/rss"] = rss()
    assert await origin.poll(360, "/rss", "/map") == [(Kind.UPLOAD, "/b", 360)]


@pytest.mark.parametrize(
    ("label", "codec_name", "title"),
    [("Shift_JIS", "cp932", "新着①"), ("GB2312", "gbk", "新闻镕"), ("EUC-KR", "euc_kr", "소식")],
)
def test_multi_byte_encodings(label, codec_name, title):
    body = f"<rss><channel><item><title>{title}</title></item></channel></rss>".encode(codec_name)
    declared = f'<?xml version="1.0" encoding="{label}"?>'.encode() + body
    assert (
        parse_feed(declared).entries == parse_feed(body, "", label).entries == [Entry(title=title)]
    )


def test_relative_links_and_permalinks_give_the_whole_address():
    atom = b"""<feed xml:base="/blog/"><entry xml:base="2026/"><link href="a"/></entry>
    <entry><link xml:base="https://example.net/x/y" href="../b"/></entry>
    <entry><link href="c"/></entry></feed>"""
    links = [entry.link for entry in parse_feed(atom, f"{SITE}/feeds/all").entries]
    assert links == [f"{SITE}/blog/2026/a", "https://example.net/b", f"{SITE}/blog/c"]
    items = [
        f"<guid>{SITE}/a</guid>",
        f'<guid isPermaLink="false">{SITE}/?p=7</guid>',
        f"<guid>{SITE}/?p=8</guid><link>{SITE}/c</link>",
        "<guid>17</guid>",
    ]
    feed = "<rss>" + "".join(f"<item>{item}</item>" for item in items) + "</rss>"
    links = [entry.link for entry in parse_feed(feed.encode(), SITE).entries]
    assert links == [f"{SITE}/a", "", f"{SITE}/c", ""]


@pytest.mark.parametrize("site", ["example.org", "default"])
async def test_a_feed_joins_the_site_that_the_logs_have_shown(origin, site):
    homes = Homes({site: 5, "shop.example.net": 5})
    for at, pages in enumerate([["/a"], ["/a"], ["/a", "/b"]]):
        origin.documents["/rss"] = rss(*((page, 0) for page in pages))
        await origin.poll(60 * at, "/rss", homes=homes)
        assert origin.events.site.tolist() == [site] * len(pages)


async def test_a_sitemap_that_restamps_every_page_is_no_wave_of_updates(origin):
    for at in (0, 60):
        origin.documents["/map"] = sitemap(*((f"/{n}", at) for n in range(50)))
        assert await origin.poll(at, "/map") == []


async def test_a_failing_feed_moves_no_time_and_keeps_its_address_secret(origin, caplog):
    await origin.poll(0, "/rss?token=hush")
    assert not len(origin.events)
    ours = [record.message for record in caplog.records if record.name.startswith("pagecast")]
    assert ours == ["input.feeds[0]: it answered 503"]
    assert b"hush" not in codec.encode(origin.state)


ATOM = f"""<?xml version="1.0" encoding="ISO-8859-1"?><feed xmlns="http://www.w3.org/2005/Atom">
<link href="/feed"/><entry><id>7</id><source><id>8</id></source><link rel="edit" href="/edit"/>
<link href="/a"/><title>Caf\xe9</title><updated>{ISO}</updated></entry></feed>""".encode("latin-1")


def test_atom_plain_and_gzipped():
    for data in (ATOM, gzip.compress(ATOM)):
        assert parse_feed(data).entries == [Entry("/a", "7", "Café", "", ISO)]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b'<!DOCTYPE rss [<!ENTITY a "aa">]><rss>&a;</rss>', "entities"),
        (lambda: b"<rss>" + b"<a>" * 200, "nested"),
        (lambda: b"<urlset>" + b"<url/>" * 50_001, "entries"),
        (lambda: gzip.compress(b" " * (51 << 20), 1), "larger"),
        (lambda: b"<html></html>", "no RSS"),
    ],
)
def test_limits(make, cause):
    with pytest.raises(FeedError, match=cause):
        parse_feed(make())


@given(st.integers(0, len(ATOM)), st.integers(0, 20), st.binary(max_size=4))
def test_a_damaged_feed_is_read_or_refused(start, length, odd):
    with suppress(FeedError):
        assert len(parse_feed(ATOM[:start] + odd + ATOM[start + length :]).entries) <= 1


@pytest.mark.parametrize(
    ("start", "label", "encoding"),
    [("\ufeff\n", "UTF-8", "utf-8"), ("", "utf8", "utf-8"), ("", "windows-874", "cp874")],
)
def test_a_feed_is_read_as_templates_write_it(start, label, encoding):
    items = "<rss><channel><item><title>ข่าว</title></item></channel></rss>"
    data = f'{start}<?xml version="1.0" encoding="{label}"?>{items}'.encode(encoding)
    assert [entry.title for entry in parse_feed(data).entries] == ["ข่าว"]

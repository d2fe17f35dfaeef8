"""The dashboard in headless Chromium."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

from pagecast.events import Event, Kind
from pagecast.web import server
from pagecast.web.app import create_app
from tests.web.helper import NOW, START, SURGE_PAGE, TOKEN, HandHost, clicks, serving

MARKUP = "/<img/src=x/onerror=\"document.title='ran'\"><b>bold</b>&amp;"


def test_it_shows_a_surge_and_opens_the_page(client, tab):
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    tab.goto(client.url)
    expect(tab.locator("#state")).to_have_text("Live")
    expect(tab.locator("#clock")).to_contain_text("14:02")  # the server's clock
    expect(tab.locator("#firing")).to_contain_text(SURGE_PAGE)
    expect(tab.locator("#views .legend")).to_contain_text("alert")
    expect(tab.locator("#warming")).to_contain_text("41")
    tab.locator("#views .u-over").hover()
    expect(tab.locator("#views .legend b")).to_have_count(3)

    tab.get_by_role("link", name="10 min").click()
    expect(tab.locator("#tiles")).to_contain_text("Views, next 10 min")
    tab.locator("#pages a").first.click()
    expect(tab.locator("#detail h2")).to_have_text(SURGE_PAGE)
    expect(tab.locator("#detail")).to_contain_text("Arriving on the site")
    tab.keyboard.press("Escape")
    expect(tab.locator("#detail")).to_be_hidden()
    assert all(url.startswith(client.url) for url in asked)


def test_it_updates_by_itself_and_markup_stays_text(tab):
    host = HandHost()
    with serving(host) as client:
        tab.goto(client.url)
        expect(tab.locator("#notices")).to_contain_text("No events yet")
        site = "<i>site</i>"
        host.feed(
            clicks(START, ["/", MARKUP], site) + clicks(START + 60, ["/", MARKUP], site),
            START + 120,
        )
        expect(tab.locator("#state")).to_have_text("Learning")
        expect(tab.locator("#site option")).to_have_text(site)
        expect(tab.locator("#flow")).to_contain_text(MARKUP)
        tab.locator("#pages").get_by_text(MARKUP).click()
        expect(tab.locator("#detail h2")).to_have_text(MARKUP)
        expect(tab.locator("#detail")).to_contain_text("Its views will come from")
        assert tab.locator("main img, dialog img").count() == 0
        assert tab.title() == f"{site} · pagecast"
    expect(tab.locator("#state")).to_have_text("Offline")


def test_an_old_log_is_shown_as_lagging_then_stale(host, client, tab):
    host.clock, host.status.caught_up, host.status.lag = NOW + 30 * 86_400, False, 10_000
    tab.goto(client.url)
    expect(tab.locator("#notices")).to_contain_text("30 days behind")
    host.status.caught_up, host.status.lag = True, 0
    expect(tab.locator("#notices")).to_contain_text("No requests since 10 Mar 2026 14:02")
    expect(tab.locator("#views canvas")).to_be_visible()
    expect(tab.locator("#pages")).to_contain_text(SURGE_PAGE)
    expect(tab.locator("#tiles")).to_be_hidden()


def test_the_picker_opens_a_site_that_has_only_uploads(tab):
    uploads = [Event(START + 900 * n, Kind.UPLOAD, site="wire", page=f"/{n}") for n in range(12)]
    end = START + 3 * 3600
    with serving(HandHost().feed(uploads + clicks(end - 60, ["/"]), end)) as client:
        tab.goto(client.url)
        expect(tab.locator("#views")).to_be_visible()
        tab.get_by_label("Site").select_option("wire")
        expect(tab.locator("#uploads canvas")).to_be_visible()
        expect(tab.locator("#views")).to_be_hidden()


def test_it_fits_a_phone_in_light_and_dark(client, tab):
    tab.set_viewport_size({"width": 360, "height": 740})
    tab.emulate_media(color_scheme="dark")
    tab.goto(client.url)
    expect(tab.locator("#pages a").first).to_be_visible()
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    expect(tab.locator("html")).to_have_css("color-scheme", "dark")
    tab.locator("#theme").click()
    tab.reload()
    expect(tab.locator("html")).to_have_attribute("data-theme", "light")


def test_off_loopback_it_asks_for_the_token(host, tab, monkeypatch):
    monkeypatch.setattr(server, "create_app", lambda context, loopback: create_app(context, False))
    with serving(host) as client:
        tab.goto(client.url)
        for token, place, text in ("wrong", "#login", "refused"), (TOKEN, "#pages", SURGE_PAGE):
            tab.get_by_label("Token").fill(token)
            tab.keyboard.press("Enter")
            expect(tab.locator(place)).to_contain_text(text)


def test_a_page_of_another_origin_can_neither_read_nor_post(host, client, tab, tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever).start()
        try:
            tab.goto(f"http://127.0.0.1:{other.server_port}/")
        finally:
            other.shutdown()
    outcomes = tab.evaluate(
        """async ([url, token]) => {
            const post = {method: "POST", body: '{"type": "upload"}'};
            const tries = await Promise.allSettled([
                fetch(`${url}/v1/visits`),
                fetch(`${url}/v1/events`, {...post, mode: "no-cors"}),
                fetch(`${url}/v1/events`, {...post, headers: {authorization: `Bearer ${token}`}}),
            ]);
            return tries.map(({status}) => status);
        }""",
        [client.url, TOKEN],
    )
    assert outcomes == ["rejected"] * 3
    assert not host.submitted

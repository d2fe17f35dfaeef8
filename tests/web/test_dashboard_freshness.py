"""Old numbers never pass for current ones, in headless Chromium."""

import re
import socket
from contextlib import ExitStack

from playwright.sync_api import expect

from pagecast.events import Event, Kind
from pagecast.records.base import moment
from tests.services.server import Server, free_ports
from tests.web.helper import NOW, START, SURGE_PAGE, TOKEN, HandHost, clicks, serving

NGINX_CONF = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {
        listen 127.0.0.1:%(port)d;
        location /ops/pagecast/ { proxy_pass %(origin)s/; proxy_set_header Host example.org; }
    }
}
"""


class Proxy(Server):
    def __init__(self, program, folder, origin):
        super().__init__(folder)
        (self.port,) = free_ports(1)
        (folder / "nginx.conf").write_text(NGINX_CONF % {"port": self.port, "origin": origin})
        self.command = [program, "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]

    def ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def open_detail(tab, client):
    tab.goto(f"{client.url}/#page={SURGE_PAGE}")
    expect(tab.locator("#detail .tile")).to_have_count(3)
    expect(tab.locator("#detail .summary")).to_have_css("opacity", "1")


def test_a_stopped_log_is_noticed_before_it_is_stale_also_in_a_pages_detail(host, client, tab):
    open_detail(tab, client)
    host.feed([], NOW + 80)
    expect(tab.locator("#state")).to_have_text("Delayed")
    expect(tab.locator("#detail .notice")).to_contain_text("from 14:02, 2 min ago")
    for faded in "#detail .summary", "#tiles", "#firing .alarm >> nth=0":
        expect(tab.locator(faded)).not_to_have_css("opacity", "1")
    host.feed([], NOW + 440)
    expect(tab.locator("#detail .notice")).to_contain_text("No requests since 14:02, 8 min ago")
    expect(tab.locator("#detail .tile")).to_have_count(0)
    expect(tab.locator("#detail .legend")).not_to_contain_text("forecast")


def test_a_stopped_server_is_said_in_a_pages_detail_with_the_age_of_its_numbers(host, tab):
    with serving(host) as client:
        open_detail(tab, client)
        expect(tab.locator("#state")).to_have_text("Live")
    expect(tab.locator("#detail .notice")).to_contain_text("does not answer")
    expect(tab.locator("#detail .summary")).not_to_have_css("opacity", "1")
    tab.clock.set_system_time(tab.evaluate("Date.now()") / 1000 + 1200)
    expect(tab.locator("#detail .notice")).to_contain_text("from 14:02, 21 min ago")


def test_after_an_outage_the_last_minutes_count_is_of_those_minutes(host, client, tab):
    host.feed(clicks(NOW + 1800, ["/", "/sport/", "/"]), NOW + 1860)
    tab.goto(client.url)
    for name in "Views", "Requests":
        note = tab.locator(".tile", has_text=f"{name}, next").locator(".note")
        expect(note).to_contain_text(re.compile("^60 in the last 5 min"))


def test_maintenance_is_not_taken_for_a_dead_log(news, tab):
    host = news.fork(planned=[{"kind": "maintenance", "time": moment(NOW), "duration_s": 1800}])
    with serving(host.feed(clicks(NOW, ["/"]), NOW + 60)) as client:
        tab.goto(client.url)
        expect(tab.locator("#notices")).to_contain_text("Planned maintenance until 14:32")
        expect(tab.locator("#tiles")).not_to_contain_text("Views")


def test_a_silent_source_is_named(tab):
    host = HandHost()
    for minute in range(24):
        start, sources = START + 60 * minute, ["web-1", "<b>web-2</b>"][: 1 + (minute < 20)]
        seconds = range(start, start + 60, 10)
        events = [Event(at, Kind.TRAFFIC, 50, source=name) for at in seconds for name in sources]
        host.feed(events, start + 60)
    with serving(host) as client:
        tab.goto(client.url)
        expect(tab.locator("#state")).to_have_text("Incomplete")
        expect(tab.locator("#notices")).to_contain_text("Nothing from <b>web-2</b> since 10:20")


def test_it_works_under_a_prefix_of_nginx_and_notices_a_502(host, tab, program, tmp_path):
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    with ExitStack() as server:
        client = server.enter_context(serving(host))
        with Proxy(program("nginx", "nginx-light"), tmp_path, client.url) as proxy:
            prefix = f"http://127.0.0.1:{proxy.port}/ops/pagecast"
            tab.goto(prefix)
            tab.get_by_label("Token").fill(TOKEN)
            tab.keyboard.press("Enter")
            tab.get_by_label("Find a page").fill("comet")
            tab.locator("#matches a").click()
            expect(tab.locator("#detail")).to_contain_text("social.example")
            assert tab.url.startswith(f"{prefix}/#site=default")
            assert all(url.startswith(prefix) for url in asked)
            server.close()
            expect(tab.locator("#detail .notice")).to_contain_text("does not answer")

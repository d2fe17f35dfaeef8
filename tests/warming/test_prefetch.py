"""Speculation Rules, through the manual's own nginx snippet, in a real browser."""

import re
import time
from pathlib import Path

import pytest

from pagecast.events import Event
from pagecast.settings import Settings
from tests.services.caches import BareNginx
from tests.warming.helper import T0
from tests.web.helper import HandHost, serving

BARE, WWW = "shop.localhost", "www.shop.localhost"  # a browser trusts these as it does HTTPS
CONF = """
    log_format brief '$host $request_uri $http_sec_purpose';
    server {
        listen 127.0.0.1:%d; access_log pages.log brief; proxy_set_header Host $host;
        location / { default_type text/html; return 200 '<a href="/shoes">Shoes</a>'; }
        %s
    }
"""


@pytest.fixture(scope="module")
def client():
    """From the front page, most go on to one page, which differs by host, and a few elsewhere."""
    views = [
        Event(T0 + 10 * number + step, site=site, visitor=f"{site}{number}", page=page)
        for site, likely in ((BARE, "/shoes"), (WWW, "/hats"))
        for number in range(120)
        for step, page in ((0, "/"), (5, likely if number % 10 else "/terms"))
    ]
    with serving(HandHost(Settings(), clock=T0).feed(sorted(views), T0 + 1200)) as client:
        yield client


def rules(client, query, **headers):
    answer = client.get(f"/v1/speculation-rules?{query}", headers=headers)
    assert answer.status_code == 200, answer.text
    return {rule["eagerness"]: rule["urls"] for rule in answer.json()["prefetch"]}


def test_only_pages_that_are_expected_to_gain_are_prefetched_at_once(client):
    found = rules(client, f"host={WWW}&page=/&eager=true")
    assert found == {"immediate": ["/hats"], "moderate": ["/terms"]}


def test_the_referrer_names_the_site_and_the_page(client):
    assert rules(client, "", referer=f"https://{BARE}/")["moderate"][0] == "/shoes"
    assert "immediate" not in rules(client, "", referer=f"https://{BARE}/")
    assert "immediate" not in rules(client, f"host={BARE}&eager=true")
    assert rules(client, "host=other.example.org&eager=true") == {}


def test_chromium_prefetches_through_the_documented_snippet(client, browser, program, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/warming.md").read_text()
    snippet = re.search(r"```nginx\n(add_header Speculation-Rules.*?)```", manual, re.S)[1]
    program("nginx", "nginx-light")
    nginx, log = BareNginx(tmp_path), tmp_path / "pages.log"
    nginx.configure(CONF % (nginx.port, snippet.replace("http://127.0.0.1:8642", client.url)))

    with nginx, browser.new_page() as tab:
        for host, likely in (WWW, "/hats"), (BARE, "/shoes"):
            tab.goto(f"http://{host}:{nginx.port}/")
            deadline = time.monotonic() + 30
            while f"{host} {likely} prefetch" not in log.read_text():
                assert time.monotonic() < deadline, log.read_text()
                tab.wait_for_timeout(50)
        tab.click("a")
        tab.wait_for_url("**/shoes")
        entry = "performance.getEntriesByType('navigation')[0].deliveryType"
        assert tab.evaluate(entry) == "navigational-prefetch"
    assert "/terms" not in log.read_text()

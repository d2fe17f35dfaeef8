"""A worker's dashboard, in headless Chromium."""

import time

from playwright.sync_api import expect

from pagecast.demo.simulate import REFERRERS, NewsSite
from pagecast.ingest.formats.native import to_json
from tests.cluster.rig import PATIENCE_S
from tests.services.server import free_ports


def test_a_worker_shows_a_surge_that_another_forecasts(rig, browser):
    rig.configure(forecast={"idle_s": 1})
    (port,) = free_ports(1)
    router = rig.start("--stages", "route", "--port", str(port))
    rig.start("--stages", "track,forecast")
    end = int(time.time()) // 60 * 60
    site = NewsSite(end - 4800, sessions_per_minute=5, surge_at=end - 780)
    site.surge_referrers = REFERRERS
    rig.wait(lambda: "dashboard at" in router.said)
    rig.send(to_json(site.until(end)), partition=0)

    with browser.new_page() as tab:
        tab.goto(f"http://127.0.0.1:{port}/")
        banner = tab.locator("#firing [data-subject=page]", has_text=site.surge_page)
        expect(banner).to_contain_text("social.example", timeout=1000 * PATIENCE_S)
        expect(tab.locator("#traffic canvas")).to_be_visible()
        banner.get_by_role("link").click()
        expect(tab.locator("#detail")).to_contain_text("Its visitors go next to", timeout=30_000)
        router.crash()
        expect(tab.locator("#detail .notice")).to_contain_text("does not answer", timeout=30_000)

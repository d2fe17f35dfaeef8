import msgspec
import pytest
from playwright.sync_api import expect

from pagecast.warming.report import Report
from tests.web.helper import NOW, HandHost, news_events, serving

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def news():
    """Fork it; do not change it."""
    return HandHost().feed(news_events(), NOW)


@pytest.fixture
def host(news):
    host = news.fork()
    report = Report("http://127.0.0.1", False, "default", verdict="working", checks_hit=3)
    report.requests["filled"] = 41
    host.notes["warming"] = msgspec.json.encode(report)
    return host


@pytest.fixture
def client(host):
    with serving(host) as client:
        yield client


@pytest.fixture
def tab(browser):
    """Fails the test if a script throws or breaks the content security policy."""
    tab, faults = browser.new_page(timezone_id="UTC"), []
    tab.on("pageerror", faults.append)
    tab.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    yield tab
    tab.close()
    assert faults == []

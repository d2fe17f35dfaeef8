import msgspec
import pytest

from pagecast.warming.report import Report
from tests.web.helper import NOW, HandHost, news_events, serving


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

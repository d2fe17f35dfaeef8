"""Who makes up a rise, from simulated logs."""

import numpy as np
import pytest

from pagecast import Engine, Settings
from pagecast.alerts.wording import detail
from pagecast.ingest.classify.origins import bot_origin
from pagecast.ingest.formats.native import to_json
from pagecast.ingest.records import read_records
from pagecast.records.base import moment
from pagecast_models.stats.origins import ROWS_A_MINUTE
from tests.analysis.histories import MONDAY

BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
CRAWLER = "Mozilla/5.0 (compatible; ExampleBot/2.1; +https://bots.example/about)"
SURGE = 300  # the minute at which it starts
SETTINGS = Settings(forecast={"emit": ["alert"]})


def log(surge, minutes=SURGE + 6):
    """40 views a minute, half of them from a search engine; then `surge(n)` 400 times a minute."""
    rng, lines = np.random.default_rng(0), []
    for minute in range(minutes):
        requests = [
            (f"/{n % 5}", "https://search.example/?q=private" if n % 2 else "-", BROWSER, 200)
            for n in range(40)
        ]
        requests += [surge(400 * minute + n) for n in range(400 * (minute >= SURGE))]
        for n, (page, referrer, agent, status) in enumerate(rng.permutation(requests).tolist()):
            time = moment(MONDAY + 60 * minute + 60 * n // len(requests))
            lines.append(
                f"10.{minute % 250}.{n // 250}.{n % 250} - - [{time:%d/%b/%Y:%T} +0000] "
                f'"GET {page} HTTP/1.1" {status} 9 "{referrer}" "{agent}"'.encode()
            )
    return lines


def fired(lines, size=10**6):
    engine = Engine(SETTINGS)
    records = [r for at in range(0, len(lines), size) for r in engine.feed(lines[at : at + size])]
    return {alert.subject: alert for alert in records + engine.finish()}, engine


def linked(n):
    return "/story", f"https://user:secret@News.Example.com/private/{n}?token=1", BROWSER, 200


def test_a_surge_from_one_referrer_names_its_host_and_nothing_more():
    alert = fired(log(linked))[0]["page"]
    assert [(one.host, one.share) for one in alert.referrers] == [("news.example.com", 1)]
    assert [(one.kind, one.share) for one in alert.clients] == [("browser", 1)]
    assert "Referred by: 100% news.example.com." in detail(alert)
    assert "new arrivals" not in detail(alert)
    assert not alert.easing


def test_a_bot_is_named_whatever_it_asks_for():
    def crawl(n):
        return (f"/{n}.jpg", "-", CRAWLER, 404) if n % 4 else linked(n)

    alert = fired(log(crawl))[0]["traffic"]
    assert [(one.name, one.share) for one in alert.clients] == [("ExampleBot", 0.75), (None, 0.25)]
    assert [one.host for one in alert.referrers] == ["news.example.com"]


def test_batches_and_shipping_change_no_cause():
    lines = log(lambda n: (f"/{n}.jpg", "-", CRAWLER, 200) if n % 2 else linked(n))
    shipped = to_json(read_records(lines, SETTINGS)[0].events)
    assert fired(lines)[0] == fired(lines, size=333)[0] == fired(shipped)[0] != {}


def test_made_up_referrers_are_bounded_and_hide_no_real_one():
    def spam(n):
        return linked(n) if n % 8 == 0 else (f"/{n}", f"https://{n}.example/", BROWSER, 200)

    alerts, engine = fired(log(spam))
    origins = engine._pipeline.forecaster.requests["default"].history.origins
    assert np.unique(origins.rows.start, return_counts=True)[1].max() <= 2 * ROWS_A_MINUTE
    assert np.ptp(origins.rows.start) < 3 * 3600
    assert [(one.host, one.share) for one in alerts["traffic"].referrers] == [
        ("news.example.com", pytest.approx(1 / 8, abs=0.01))
    ]


@pytest.mark.parametrize(
    ("agent", "origin"),
    [
        (BROWSER, ""),
        ("curl/8.5.0", "bot curl"),
        ("python-requests/2.32", "bot python-requests"),
        (
            "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2)",
            "bot GPTBot",
        ),
        ("Mozilla/5.0 (compatible; Yahoo! Slurp; http://help.example/slurp)", "bot Yahoo!"),
        ("<b>Evil</b>Bot <!channel>", "bot Bot"),
    ],
)
def test_a_bots_name_is_one_plain_word(agent, origin):
    assert bot_origin(agent, SETTINGS.input) == origin

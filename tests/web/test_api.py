import asyncio
import json
import threading

import msgspec
import pytest

from pagecast.demo.simulate import NewsSite
from pagecast.engine.messages import Arrival
from pagecast.events import Batch, Event, Kind
from pagecast.web.next_queue import NextQueue
from pagecast.web.routes import pages
from pagecast.web.site import Site
from tests.web.helper import NOW, START, SURGE_PAGE, Client, HandHost, serving, surge_goes_on

LISTS = ["visits", "traffic", "uploads", "alerts", "alerts/history", "accuracy", "warm", "flows"]
LISTS += ["traffic/now", "outlook"]


def written(host, kind):
    return [json.loads(msgspec.json.encode(r)) for r in host.records if r.type == kind]


def test_the_api_gives_the_records_that_were_written(host, client):
    assert client.json("/v1/visits") == written(host, "visits")[-3:]
    assert client.json("/v1/traffic") == written(host, "traffic")[-1:]
    assert client.json("/v1/uploads")[0] == written(host, "uploads")[-1]
    assert client.json("/v1/warm") == written(host, "warm")[-1:]
    assert client.json("/v1/alerts/history") == written(host, "alert")
    assert SURGE_PAGE in [alert["page"] for alert in client.json("/v1/alerts")]
    assert "visits" in [score["forecast"] for score in client.json("/v1/accuracy")[0]["scores"]]


def test_the_traffic_of_now_is_the_revision_that_would_be_written(news):
    host = news.fork(forecast={"emit": ["traffic", "traffic_revision"]})
    with serving(host) as client:
        for end in surge_goes_on(host, minutes=4):
            kind = "traffic_revision" if end % 300 else "traffic"
            assert client.json("/v1/traffic/now") == written(host, kind)[-1:]


def test_pages_are_listed_in_parts_with_an_exact_match_first(client):
    everything = client.json("/v1/pages", top=1000)
    assert everything["total"] == len(everything["pages"]) > 50
    views = [match["views"] for match in everything["pages"]]
    assert views == sorted(views, reverse=True)
    assert client.json("/v1/pages", skip=5, top=3)["pages"] == everything["pages"][5:8]
    found = client.json("/v1/pages", find="https://example.org/Science?utm_source=x")["pages"]
    assert (found[0]["page"], found[0]["exact"]) == ("/science/", True)
    assert SURGE_PAGE in [match["page"] for match in found if not match["exact"]]
    assert client.json("/v1/pages", find="sighted comet")["total"] == 1


def test_next_page_takes_the_path_and_the_wait_into_account(client):
    plain = client.json("/v1/next", page="/sport/", top=3)
    assert (plain["type"], plain["page"], len(plain["candidates"])) == ("next_page", "/sport/", 3)
    assert client.json("/v1/next", page="https://example.org/sport/?utm_source=x", top=3) == plain
    after = client.json("/v1/next", page="/sport/", previous=["/", "/world/"], top=3)
    assert after["candidates"] != plain["candidates"]
    waited = client.json("/v1/next", page="/sport/", waited_s=900)
    assert waited["exit_probability"] > plain["exit_probability"]


async def test_questions_that_arrive_together_get_their_own_answers(host):
    site, queue = Site.one(host, None), NextQueue()
    questions = [([["/", "/sport/", f"/new/{n}"][n % 3]], n, 1 + n % 5) for n in range(150)]
    asked = [asyncio.ensure_future(queue.ask(site, question)) for question in questions]
    await asyncio.sleep(0)
    asked[0].cancel()
    for question, answer in zip(questions[1:], await asyncio.gather(*asked[1:]), strict=True):
        (alone,) = site.next_pages([question])
        assert (answer.id, len(answer.candidates)) == (alone.id, len(alone.candidates))
        assert answer.exit_probability == pytest.approx(alone.exit_probability, abs=2e-4)


def test_a_pages_sources_add_up_to_its_forecast(client):
    detail = client.json("/v1/page", page=SURGE_PAGE, top=3)
    assert [outlook["horizon_s"] for outlook in detail["forecasts"]] == [60, 300, 600]
    for outlook in detail["forecasts"]:
        sources = outlook["sources"]
        total = sources["arrivals"] + sum(sources["pages"].values()) + sources["elsewhere"]
        assert total == pytest.approx(outlook["views"]["mean"], rel=0.01)


def test_the_chain_says_where_visitors_are(client):
    row = client.json("/v1/whereabouts", page="/", after_s=120)
    assert sum(row["pages"].values()) + row["elsewhere"] + row["left"] == pytest.approx(1, abs=0.01)
    present = client.json("/v1/present", top=2)
    assert len(present["pages"]) == 2
    assert present["total"] > sum(present["pages"].values()) > 0
    rates = [flow["per_minute"] for flow in client.json("/v1/flows", top=5)]
    assert len(rates) == 5
    assert rates == sorted(rates, reverse=True)


def test_prefetch_rules_hold_only_pages_that_many_visitors_got():
    def visit(visitor, minute, then):
        time = START + 60 * minute
        return [Event(time, visitor=visitor, page="/"), Event(time + 5, visitor=visitor, page=then)]

    events = []
    for n in range(40):
        steps = (
            visit(f"v{n}", n, "/shared"),
            visit("one", n, "/own-4f2a"),
            visit(f"w{n}", n, "/logout"),
        )
        events += sorted(event for step in steps for event in step)
    with serving(HandHost().feed(events, START + 2400)) as client:
        candidates = [c["page"] for c in client.json("/v1/next", page="/")["candidates"]]
        rules = client.get("/v1/speculation-rules?page=/")
    assert {"/shared", "/logout"} <= set(candidates)
    assert rules.headers["content-type"] == "application/speculationrules+json"
    assert rules.json()["prefetch"][0]["urls"] == ["/shared"]


def test_forecasts_turn_stale_when_the_engine_stops(host, client):
    fresh = client.json("/v1/visits")
    host.clock += 3600
    assert client.json("/v1/visits") == [record | {"state": "stale"} for record in fresh]
    assert client.json("/v1/next", page="/")["state"] == "stale"
    assert client.json("/v1/warm") == []
    assert client.json("/v1/status")["sites"][0]["requests"]["state"] == "stale"
    host.status.caught_up, host.status.lag = False, 10_000
    assert client.json("/v1/status")["sites"][0]["requests"]["state"] == "lagging"


def test_before_the_first_event_everything_answers():
    host = HandHost()
    with serving(host) as client:
        assert [client.json(f"/v1/{name}") for name in LISTS] == [[]] * len(LISTS)
        assert client.json("/v1/next", page="/")["state"] == "learning"
        assert client.json("/v1/overview")["views"] is None
        assert client.json("/v1/warming") is None
        host.status.ready = False
        assert [client.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]


def test_with_two_sites_one_must_be_named():
    events = [
        Event(START + s, site=site, visitor="v", page=f"/{site}") for s in range(9) for site in "ab"
    ]
    with serving(HandHost().feed(events, START + 60)) as client:
        assert {record["site"] for record in client.json("/v1/visits")} == {"a", "b"}
        assert {record["site"] for record in client.json("/v1/visits", site="b")} == {"b"}
        assert client.get("/v1/next?page=/a").status_code == 400
        assert client.get("/v1/next?page=/a&site=c").status_code == 404
        assert client.get("/v1/page?page=/a&site=a").status_code == 200
        assert client.get("/v1/page?page=/a&site=b").status_code == 404


def test_a_site_with_only_uploads_has_no_request_feed():
    events = [Event(START + 900 * n, Kind.UPLOAD, page=f"/{n}") for n in range(12)]
    with serving(HandHost().feed(events, START + 3 * 3600)) as client:
        (site,) = client.json("/v1/status")["sites"]
        assert site["requests"] is None
        assert client.json("/v1/uploads")[0]["type"] == "uploads"


@pytest.mark.parametrize(
    ("query", "named"),
    [("next", "page"), ("next?page=/&waited_s=nan", "waited_s"), ("stream?types=visit", "types")],
)
def test_a_bad_parameter_is_named(client, query, named):
    refused = client.get(f"/v1/{query}")
    assert refused.status_code == 422
    assert refused.json()["detail"].startswith(f"{named}: ")


def test_a_slow_query_does_not_hold_up_next_page(client, monkeypatch):
    began, release = threading.Event(), threading.Event()
    monkeypatch.setattr(pages, "present_on", lambda *_: began.set() or release.wait(60))
    with Client(client.url) as other:
        slow = threading.Thread(target=other.get, args=["/v1/present"])
        slow.start()
        assert began.wait(60)
        assert client.json("/v1/next", page="/")["page"] == "/"
        assert slow.is_alive()
        release.set()
        slow.join()


def test_the_stream_sends_the_chosen_records_and_ends_with_the_server(host):
    with serving(host) as client:
        response = Client(client.url).get("/v1/stream?types=visits", stream=True)
        lines = response.iter_lines()
        assert next(lines) == b": ping"
        host.feed(NewsSite(start=NOW).until(NOW + 60), NOW + 60)
        received = [next(line for line in lines if line.startswith(b"data: ")) for _ in range(3)]
    assert [json.loads(line[6:]) for line in received] == written(host, "visits")[-3:]
    assert not any(lines)


@pytest.mark.parametrize(("every_s", "amount"), [(2, 20), (60, 600), (300, 1)])
def test_input_that_keeps_its_pace_is_never_overdue(every_s, amount):
    """A busy log, counts that come once a minute, and a quiet log."""
    host = HandHost()
    for host.clock in range(START + 5, START + 1200, 2):
        time = host.clock - 5
        events = [Event(time - 60 * (every_s == 60), Kind.TRAFFIC, amount)] * (time % every_s == 0)
        host.pipeline.handle(Arrival(Batch.of(events), host.clock, caught_up=True), host.settings)
        if (stream := host.pipeline.forecaster.requests.get("default")) and time > START + 600:
            assert not Site("default", host, stream, None).feed(stream).overdue, time - START
    host.clock += 120
    assert Site("default", host, stream, None).feed(stream).overdue

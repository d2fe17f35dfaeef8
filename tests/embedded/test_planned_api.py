"""Planned events, the week ahead and the metrics to scale on, over HTTP."""

from math import ceil

import pytest

from pagecast.events import Event, Kind
from pagecast.records.base import moment
from pagecast.settings import Settings
from pagecast.state.planned import PLANNED, with_posted
from tests.web.helper import AUTH, START, TOKEN, HandHost, serving
from tests.web.test_metrics import scrape

NOW = START + 3 * 3600
LAUNCH = {"kind": "launch", "time": "2026-03-11T09:00:00+01:00"}
MATCH = {"kind": "match", "time": "2026-03-12T18:00:00Z"}


def minutes(start, end, kind=Kind.TRAFFIC):
    """Ten requests a second."""
    return [Event(time, kind, 600) for time in range(start, end, 60)]


@pytest.fixture
def host():
    settings = Settings(
        web={"token": TOKEN},
        timezone="Europe/Berlin",
        scaling={"replica_capacity": 3},
        planned=[MATCH],
    )
    return HandHost(settings).feed(minutes(START, NOW), NOW)


@pytest.fixture
def client(host):
    with serving(host) as client:
        yield client


def listed(client):
    return [(one["kind"], one["factor"]) for one in client.json("/v1/planned")]


def scaling(client):
    """The requests a second and the replicas to plan for, or nothing."""
    return [one.value for one in scrape(client) if one.name.startswith("pagecast_planned_")]


def test_an_event_is_added_replaced_and_cancelled_in_any_time_zone(client):
    assert client.post("/v1/planned", json=LAUNCH, headers=AUTH).status_code == 201
    same = {"kind": "Launch", "time": "2026-03-11T09:00:00", "factor": 3}
    assert client.post("/v1/planned", json=same, headers=AUTH).status_code == 201
    assert listed(client) == [("match", None), ("launch", 3)]

    def cancel(**query):
        return client.delete("/v1/planned", params=query, headers=AUTH).status_code

    assert cancel(**LAUNCH, site="elsewhere") == cancel(**MATCH) == 404
    assert cancel(kind="launch") == cancel(kind="launch", time="soon") == 422
    assert cancel(kind="launch", time="2026-03-11T08:00:00Z") == 204
    assert cancel(**LAUNCH) == 404
    assert listed(client) == [("match", None)]


@pytest.mark.parametrize("headers", [{}, {"authorization": "Bearer another"}])
def test_changing_the_plan_needs_the_token(client, headers):
    client.post("/v1/planned", json=LAUNCH, headers=AUTH)
    assert client.post("/v1/planned", json=MATCH, headers=headers).status_code == 401
    assert client.delete("/v1/planned", params=LAUNCH, headers=headers).status_code == 401
    assert listed(client) == [("match", None), ("launch", None)]


def test_a_bad_event_is_refused_with_its_cause(client):
    for body, cause in [
        ([LAUNCH], "the body"),
        ({"kind": "launch"}, "time"),
        (LAUNCH | {"time": "2026-03-11"}, "time of day"),
        (LAUNCH | {"time": 9}, "date and time"),
        (LAUNCH | {"kind": " "}, "kind"),
        (LAUNCH | {"factor": 0}, "factor"),
        (LAUNCH | {"duration_s": 10**9}, "duration_s"),
        (LAUNCH | {"duration": 600}, "duration"),
        (LAUNCH | {"kind": "maintenance", "factor": 2}, "no `factor`"),
    ]:
        reply = client.post("/v1/planned", json=body, headers=AUTH)
        assert (reply.status_code, cause in reply.text) == (422, True), reply.text
    assert listed(client) == [("match", None)]


def test_the_outlook_and_the_replicas_follow_a_posted_event(host, client):
    (week,) = client.json("/v1/outlook")
    assert (week["time"], week["step_s"], len(week["steps"])) == ("2026-03-10T13:00:00Z", 3600, 168)
    assert week["steps"][0]["mean"] == pytest.approx(36_000, rel=0.1)
    assert all(step["peak"] > step["mean"] / 60 for step in week["steps"])
    rate, replicas = scaling(client)
    assert (10 < rate < 12, replicas) == (True, 4)

    soon = {"kind": "launch", "time": moment(NOW + 600).isoformat(), "factor": 4}
    client.post("/v1/planned", json=soon | {"duration_s": 7200}, headers=AUTH)
    host.settings = with_posted(host.settings, host.notes[PLANNED])
    assert client.json("/v1/outlook")[0]["steps"][1]["mean"] == pytest.approx(144_000, rel=0.1)
    rate, replicas = scaling(client)
    assert (rate > 40, replicas) == (True, ceil(rate / 3))


def test_a_site_that_answers_only_503_is_not_scaled_down(host):
    host.feed(minutes(NOW, NOW + 1800, Kind.ERROR), NOW + 1800)
    with serving(host) as client:
        assert [alert["subject"] for alert in client.json("/v1/alerts")] == ["errors"]
        rate, replicas = scaling(client)
        assert (10 < rate < 12, replicas) == (True, 4)
        host.clock += 3600
        assert scaling(client) == []  # stale: the autoscaler is left to its other triggers

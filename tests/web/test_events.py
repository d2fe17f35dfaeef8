import gzip
import json

import pytest

from pagecast.errors import PagecastError
from pagecast.events import Kind
from tests.web.helper import AUTH, NOW

VIEW = {"type": "request", "time": NOW + 5, "visitor": "a81f", "page": "/news/1"}
UPLOAD = {"type": "upload", "time": NOW + 6, "page": "/news/2", "title": "Launch <b>delayed"}


def post(client, body, **headers):
    data = json.dumps(body) if isinstance(body, dict | list) else body
    return client.post("/v1/events", data=data, headers=AUTH | headers)


@pytest.mark.parametrize(
    "body",
    [
        json.dumps([VIEW, UPLOAD]),
        json.dumps([VIEW, UPLOAD], indent=2).encode("utf-8-sig"),
        f"{json.dumps(VIEW)}\r\n\r\n{json.dumps(UPLOAD)}\r\n",
    ],
    ids=["array", "indented", "lines"],
)
def test_arrays_and_lines_give_the_same_events(host, client, body):
    answer = post(client, body)
    assert (answer.status_code, answer.json()) == (202, {"accepted": 2, "skipped": {}})
    (batch,) = host.submitted
    assert batch.events.kind.tolist() == [Kind.VIEW, Kind.UPLOAD]
    assert batch.events.page.tolist() == ["/news/1", "/news/2"]
    assert batch.events.title[1] == UPLOAD["title"]


def test_a_webhook_may_leave_out_the_time_and_add_its_own_fields(host, client):
    assert post(client, {"type": "upload", "page": "/a", "post": {"tags": []}}).status_code == 202
    assert host.submitted[0].events.time.tolist() == [host.now()]


def test_the_receipt_names_what_will_not_count(client):
    events = [VIEW, VIEW | {"time": NOW - 90_000}, VIEW | {"status": 404}]
    assert post(client, events).json() == {"accepted": 1, "skipped": {"status": 1, "late": 1}}


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("", 400, "empty"),
        ('{"type": "upl', 400, "not JSON"),
        (b"\xff\xfe", 400, "not JSON"),
        ("[" * 100_000, 400, "not JSON"),
        ([VIEW, 7], 422, "event 2: expected an object"),
        ([VIEW, VIEW | {"type": "click"}], 422, "event 2: its `type`"),
        (
            [VIEW, {"type": "request", "page": "/a"}],
            422,
            "event 2: Object missing required field `visitor`",
        ),
        (VIEW | {"page": ["/a"]}, 422, "`page` must be text"),
        (VIEW | {"time": "soon"}, 422, "event 1: "),
        (VIEW | {"time": NOW + 86_400}, 422, "ahead of this server's clock"),
        (VIEW | {"time": NOW - 90_000}, 422, "too late"),
        ([VIEW | {"site": f"s{n}"} for n in range(2001)], 422, "input.max_sites"),
        ([{"type": "upload"}] * 10_001, 413, "10,000 events"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_stores_nothing_and_says_why(host, client, body, status, cause):
    answer = post(client, body)
    assert answer.status_code == status
    assert cause in answer.json()["detail"]
    assert not host.submitted


def test_size_is_limited_with_or_without_a_stated_length(host, client):
    host.settings = host.settings.model_copy(
        update={"web": host.settings.web.model_copy(update={"max_body_bytes": 2000})}
    )
    assert post(client, [VIEW] * 50).status_code == 413
    assert post(client, iter([json.dumps(VIEW).encode()] * 50)).status_code == 413
    assert post(client, gzip.compress(b"{}"), **{"content-encoding": "gzip"}).status_code == 415
    assert not host.submitted


def test_events_that_could_not_be_stored_are_not_acknowledged(host, client):
    async def submit(lines):
        raise PagecastError("Kafka cannot be reached")

    host.submit = submit
    answer = post(client, VIEW)
    assert (answer.status_code, answer.json()) == (503, {"detail": "Kafka cannot be reached"})
    assert "retry-after" in answer.headers

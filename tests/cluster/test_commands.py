"""The cluster as its users meet it."""

import json
import time
from contextlib import suppress
from urllib.request import Request, urlopen

from kafka import KafkaAdminClient

from pagecast.cluster.places import Cluster
from pagecast.demo.simulate import NewsSite, combined_log
from tests.cluster import traffic
from tests.services.server import free_ports
from tests.state.helper import readable


def test_shipped_files_give_the_records_of_replay(rig, tmp_path):
    site = NewsSite(traffic.START, sessions_per_minute=5)
    log, uploads = tmp_path / "access.log", tmp_path / "uploads.csv"
    log.write_text("".join(combined_log(site.until(traffic.END))))
    rows = (f"{traffic.START + (hour - 72) * 3600},{hour * 7 % 11}\n" for hour in range(60))
    uploads.write_text("time,count\n" + "".join(rows))
    inputs, flags = (log, "--uploads", uploads), ("--every", "5m", "--spike-above", "8")
    *replayed, summary = rig.run("replay", *inputs, *flags).stdout.splitlines()
    expected = traffic.by_id(replayed)
    assert {"visits", "uploads"} <= {record["type"] for record in expected.values()}

    # All is shipped first, so silence can only mean the end.
    rig.configure(forecast={"idle_s": 1, "lateness_s": 3})
    rig.run("ship", *inputs)
    worker = rig.start(*flags)
    rig.assert_records(expected)
    worker.stop()
    assert (
        traffic.by_id(rig.run("tail", "--from-start", "--no-follow").stdout.splitlines())
        == expected
    )

    requests = json.loads(rig.run("state", "show").stdout)["streams"][0]
    assert requests["sessions"] == json.loads(summary)["sessions"]
    session = json.loads(rig.run("state", "sessions", "--top", "1").stdout)
    assert all(page.startswith("/") for page in session["last_pages"])
    front = json.loads(rig.run("state", "pages", "/").stdout)
    assert front["transitions"] and front["leave_rate_per_s"] > 0

    saved = [one for stage in Cluster(rig.settings).load() for one in stage.saved]
    stored = b"".join(
        b"".join([s.state.snapshot, *map(readable, s.state.entries), s.outbox]) for s in saved
    )
    assert b"/science/" in stored
    assert b"2001:db8" not in stored

    admin = KafkaAdminClient(bootstrap_servers=rig.cluster.kafka)
    mirrored = admin.list_group_offsets(rig.cluster.name)[rig.cluster.name]
    admin.close()
    with rig.topics() as topics:
        ends = topics.ends(rig.cluster.events_topic, range(4))
    assert {place.partition: at.offset for place, at in mirrored.items()} == ends


def test_silence_closes_the_minute_and_any_worker_answers(rig):
    rig.configure(forecast={"idle_s": 1, "lateness_s": 3}, web={"token": "t" * 16})
    (port,) = free_ports(1)
    rig.start("--stages", "route", "--port", str(port))
    rig.start("--stages", "track,forecast")

    def ask(path, body=None):
        headers = {"Authorization": "Bearer " + "t" * 16, "Content-Type": "application/x-ndjson"}
        with (
            suppress(OSError),
            urlopen(Request(f"http://127.0.0.1:{port}{path}", body, headers)) as reply,
        ):
            return json.load(reply)

    rig.wait(lambda: ask("/readyz"))
    view = {"type": "request", "time": time.time() - 7200, "visitor": "a", "page": "/only"}
    assert ask("/v1/events", json.dumps(view).encode())
    visits = rig.wait(lambda: ask("/v1/visits"))
    assert visits[0]["pages"] == rig.wait(lambda: rig.records().get(visits[0]["id"]))["pages"]
    assert json.loads(rig.run("state", "show").stdout)["streams"][0]["events"] == 1


def test_ship_follows_and_resumes(rig, tmp_path):
    log, lines = tmp_path / "events.jsonl", [value + b"\n" for value in traffic.simulated()[:300]]

    def shipped():
        with rig.topics() as topics:
            return sum(topics.ends(topics.events().name, range(4)).values())

    for end in 100, 300:
        with log.open("ab") as file:
            file.writelines(lines[shipped() : end - 50])
            file.flush()
            shipper = rig.start("--follow", log, command="ship")
            rig.wait(lambda end=end: shipped() >= end - 50)
            file.writelines(lines[end - 50 : end])
        rig.wait(lambda end=end: shipped() >= end)
        shipper.stop()
        assert shipped() == end

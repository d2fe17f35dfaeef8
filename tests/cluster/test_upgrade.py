"""Workers take over a saved cluster, which was killed with both inner topics unread."""

import json
from datetime import datetime

import msgspec
import pytest
import redis as redis_client

from pagecast.cluster.installation import identity
from pagecast.cluster.places import Cluster
from pagecast.state.version import FORMAT, is_current
from tests.cluster.rig import Rig
from tests.cluster.traffic import closing
from tests.services.server import free_ports
from tests.state.compare import assert_goes_on, assert_holds, firing_in, within
from tests.state.helper import released, said


def restore(rig, url, number):
    """Under the rig's name. The input topic is a new one, so the layout is given its id."""
    dump, name = msgspec.msgpack.decode(released("cluster.msgpack", number)), rig.cluster.name
    with rig.topics() as topics:
        for inner in "parcels", "tallies":
            topics.internal(f"{name}.{inner}", 2)
        events = topics.events()
    producer = rig.producer()
    for topic, partitions in dump["kafka"].items():
        for partition, values in enumerate(partitions):
            for value in values:
                producer.produce(topic.replace("old", name), value or b"", partition=partition)
    assert producer.flush(60) == 0

    layout = json.loads(dump["redis"][b"old:v1:note:layout"]) | {"input": identity(events)}
    dump["redis"][b"old:v1:note:layout"] = json.dumps(layout)
    with redis_client.Redis.from_url(url) as client:
        for key, value in dump["redis"].items():
            key = key.replace(b"old", name.encode(), 1)
            if isinstance(value, dict):
                client.hset(key, mapping=value)
            elif isinstance(value, list):
                client.rpush(key, *value)
            else:
                client.set(key, value)
    return dump


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_cluster_of_each_format_goes_on(tmp_path, kafka, redis, number):
    then, down = said(number)["cluster"], f"http://127.0.0.1:{free_ports(1)[0]}/"
    tables = {"cluster": {"partitions": 2}, "alerts": {"webhook": down}}
    with Rig(tmp_path, kafka.address, redis.url, **tables) as rig:
        dump = restore(rig, redis.url, number)
        for task, topic in ("track:0", "old.parcels"), ("forecast:1", "old.tallies"):
            offset, entries = then["heads"][task]
            assert entries and len(dump["kafka"][topic][int(task[-1])]) > offset
        # Its outbox dates from the run that it was imported from.
        assert_holds(archive := Cluster(rig.settings).export(), then, announced=said(number)["run"])

        rig.start("--port", "0")
        lines = released("following.jsonl", number).splitlines()
        sent = sum(map(len, dump["kafka"]["old.events"]))
        rig.send(lines[sent:], keyed=True)
        later = said(number)["run"]["then"]
        end = datetime.fromisoformat(later["summary"]["time"]).timestamp()
        for partition in range(2):
            rig.send(closing(end + 45), partition=partition)
        last = {record["id"] for record in later["latest"] if record["type"] == "visits"}
        rig.wait(lambda: last <= rig.records().keys())

        # The export handled the envelopes under way, so it holds alerts that the worker fires too.
        records = rig.records()
        earlier = [alert for alert in firing_in(archive) if alert["id"] not in records]
        assert_goes_on(list(records.values()), earlier, later)
        counted = {name: later["summary"][name] for name in ("views", "sessions", "uploads")}
        assert within(Cluster(rig.settings).export().summary(), counted)
        route, track, forecast = Cluster(rig.settings).load()
        saved = *route.saved, *track.saved, forecast.saved[1]
        assert all(is_current(one.state.snapshot) for one in saved)

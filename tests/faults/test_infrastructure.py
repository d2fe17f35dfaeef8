"""Redis fails over or holds back, and servers are set up as managed services set them up."""

import json
import signal
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from kafka import KafkaAdminClient
from kafka.admin import ConfigResource, ConfigResourceType
from redis import Redis as Client

from tests.cluster.rig import Rig
from tests.cluster.traffic import simulated, thirds
from tests.embedded.process import fetch, wait_for
from tests.faults.proxy import proxy
from tests.services.fixtures import skip_if_missing
from tests.services.kafka_server import JARS, Kafka, java
from tests.services.redis_server import Redis, Sentinel, cluster_of
from tests.services.server import free_ports

pytestmark = pytest.mark.faults


def ask(server, *command):
    with Client.from_url(server.url) as client:
        return client.execute_command(*command)


@pytest.fixture
def pair(tmp_path, redis):
    """A primary, and a replica that is in step with it."""
    at_once = "--repl-diskless-sync-delay", 0
    with (
        Redis(tmp_path / "primary", *at_once) as primary,
        Redis(tmp_path / "replica", *at_once, "--replicaof", "127.0.0.1", primary.port) as replica,
    ):
        wait_for(lambda: ask(replica, "INFO")["master_link_status"] == "up")
        yield primary, replica


def test_failover_behind_one_address(tmp_path, kafka, pair):
    (primary, replica), (first, second, third), (port,) = pair, thirds(simulated()), free_ports(1)
    with proxy(primary.port) as address, Rig(tmp_path, kafka.address, address.url) as rig:
        worker = rig.start("--port", str(port))
        rig.wait(lambda: fetch(port, "/readyz"))
        with rig.trickling(first):
            rig.wait_for_work(worker, "forecast")
            assert fetch(port, "/healthz")
            ask(primary, "FAILOVER")
        rig.send(second)
        rig.wait(lambda: not fetch(port, "/healthz"))  # the address still leads to the old one
        assert json.loads(fetch(port, "/v1/status"))["ready"] is False

        address.port = replica.port  # open connections stay as they are
        rig.wait(lambda: fetch(port, "/healthz") and fetch(port, "/readyz"))
        rig.send(third)
        rig.assert_as_undisturbed()


def test_too_few_replicas_are_waited_for(tmp_path, kafka, redis):
    first, *rest = thirds(simulated())
    with Redis(tmp_path / "redis") as strict, Rig(tmp_path, kafka.address, strict.url) as rig:
        worker = rig.start()
        rig.wait_for_work(worker, "track")
        with rig.trickling(first):
            rig.wait_for_work(worker, "forecast")
            ask(strict, "CONFIG SET", "min-replicas-to-write", 1)
            rig.wait(lambda: "NOREPLICAS" in worker.said)
            time.sleep(3)  # the length of the fault
            ask(strict, "CONFIG SET", "min-replicas-to-write", 0)
        rig.send(rest[0] + rest[1])
        rig.assert_as_undisturbed()


def test_sentinel_replaces_a_dead_primary(tmp_path, kafka, pair):
    (primary, replica), (first, *rest), (absent,) = pair, thirds(simulated()), free_ports(1)
    with Sentinel(tmp_path / "sentinel", "Forecasts", primary.port, "hunter2") as sentinel:
        table = {
            "redis_sentinels": f"127.0.0.1:{absent}, 127.0.0.1:{sentinel.port}",
            "redis_sentinel_password": "hunter2",
        }
        wait_for(lambda: ask(sentinel, "SENTINEL REPLICAS", "Forecasts"))
        with Rig(tmp_path, kafka.address, "redis://Forecasts/1", cluster=table) as rig:
            worker = rig.start()
            rig.wait_for_work(worker, "track")
            with rig.trickling(first):
                rig.wait_for_work(worker, "forecast")
                primary.kill()
            rig.send(rest[0] + rest[1])
            rig.wait(lambda: "+switch-master" in sentinel.log.read_text())
            rig.assert_as_undisturbed()
    assert ask(replica, "INFO")["db1"]["keys"]


def test_a_redis_that_may_evict_is_warned_of(tmp_path, kafka, redis):
    with Redis(tmp_path / "redis") as cache, Rig(tmp_path, kafka.address, cache.url) as rig:
        for policy in "allkeys-lru", "noeviction":
            ask(cache, "CONFIG SET", "maxmemory-policy", policy)
            worker = rig.start()
            rig.wait(lambda worker=worker: "Took over" in worker.said)
            worker.stop()
            assert ("may evict" in worker.said) == (policy != "noeviction")


def test_a_redis_cluster_needs_its_flag_and_then_holds_the_plain_keys(tmp_path, kafka, redis):
    with cluster_of(tmp_path, 2) as nodes, Rig(tmp_path, kafka.address, nodes[0].url) as rig:
        assert "set cluster.redis_cluster = true" in rig.start().last_words()
        rig.configure(cluster={"redis_cluster": True})
        rig.start()
        rig.send(simulated())
        rig.assert_as_undisturbed()
        rig.assert_plain_keys()


def test_a_user_who_may_not_write_the_plain_keys_still_gets_forecasts(tmp_path, kafka, redis):
    rights = "--user", "old", "on", ">secret", "~*:v1:*", "+@all", "-@dangerous"
    with Redis(tmp_path / "redis", *rights) as server:
        url = server.url.replace("//", "//old:secret@")
        with Rig(tmp_path, kafka.address, url) as rig:
            worker = rig.start()
            rig.send(simulated())
            rig.assert_as_undisturbed()
            rig.wait(lambda: "plain keys" in worker.said)


def test_topics_are_created_under_a_cap_on_messages(tmp_path, redis):
    with ExitStack() as stack, skip_if_missing():
        javac = java()[0], "-m", "jdk.compiler/com.sun.tools.javac.Main", "-proc:none"
        jars, source = ":".join(map(str, JARS.iterdir())), Path(__file__).with_name("SizeCap.java")
        subprocess.run([*javac, "-cp", jars, "-d", tmp_path / "kafka", source], check=True)
        policy = {"create.topic.policy.class.name": "SizeCap"}
        kafka = stack.enter_context(Kafka(tmp_path / "kafka", properties=policy))
        admin = KafkaAdminClient(bootstrap_servers=kafka.address)
        stack.callback(admin.close)
        for cap, granted in (8 * 2**20, 8 * 2**20), (5 * 10**6, 4 * 2**20), (2**20, 1_048_588):
            with Rig(tmp_path, kafka.address, redis.url, cluster={"name": f"cap-{cap}-"}) as rig:
                worker = rig.start()
                rig.wait(lambda worker=worker: "Took over" in worker.said)
                topic = ConfigResource(ConfigResourceType.TOPIC, rig.cluster.forecasts_topic)
                found = admin.describe_configs([topic], config_filter="all")["topic"][topic.name]
                assert int(found["max.message.bytes"]["value"]) == granted


def test_a_killed_worker_leaves_nothing_on_disk(rig, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    rig.env["TMPDIR"] = str(temporary)
    worker = rig.start()
    rig.wait_for_work(worker, "track")
    worker.crash()
    assert set(tmp_path.rglob("*")) == {temporary, rig.config, worker.log}


def test_sighup_gives_a_worker_new_alert_limits(rig):
    worker = rig.start()
    rig.wait_for_work(worker, "track")
    rig.configure(alerts={"traffic.floor": 1, "traffic.capacity": 5})
    worker.send_signal(signal.SIGHUP)
    rig.wait(lambda: "Reloaded" in worker.said)
    rig.send(simulated())
    rig.close_streams()
    rig.wait(lambda: any(one.get("threshold") == 25 for one in rig.records().values()))

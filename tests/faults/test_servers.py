"""Kafka and Redis restart, and lose things."""

from collections import Counter

import pytest
from redis import Redis as RedisClient

from tests.cluster.rig import Rig
from tests.cluster.traffic import simulated, thirds
from tests.faults.proxy import proxy
from tests.services.redis_server import Redis

pytestmark = pytest.mark.faults


@pytest.mark.parametrize("name", ["kafka", "redis"])
def test_restart(rig, request, name):
    server = request.getfixturevalue(name)
    first, *rest = thirds(simulated())
    worker = rig.start()
    rig.wait_for_work(worker, "track")
    with rig.trickling(first):
        rig.wait_for_work(worker, "forecast")
        server.kill()
        server.start()
    rig.send(rest[0] + rest[1])
    rig.assert_as_undisturbed()


def test_lost_commit_replies(rig, redis):
    commits, lost = Counter(), Counter()

    def loses(command):
        stage = command.partition(b"{")[2].partition(b":")[0]
        commits[stage] += 1
        doomed = commits[stage] > 6 and commits[stage] % 5 == 0 and lost[stage] < 4
        lost[stage] += doomed
        return doomed

    with proxy(redis.port, loses) as lossy:
        rig.start("--redis", lossy.url)
        rig.wait(rig.heads)
        with rig.trickling(simulated()):
            rig.wait(lambda: list(lost.values()) == [4, 4, 4])
        rig.assert_as_undisturbed()


def test_redis_falls_back_to_an_earlier_moment(tmp_path, kafka, redis):
    """As when a replica that was behind takes over."""
    first, second, third = thirds(simulated())
    with (
        Redis(tmp_path / "redis", "--appendonly", "no") as forgetful,
        Rig(tmp_path, kafka.address, forgetful.url) as rig,
    ):
        worker = rig.start()
        rig.wait_for_work(worker, "track")
        with rig.trickling(first), RedisClient.from_url(forgetful.url) as client:
            rig.wait_for_work(worker, "forecast")
            client.save()
        rig.send(second)
        rig.wait_until_read()
        forgetful.kill()
        forgetful.start()
        rig.send(third)
        rig.assert_as_undisturbed()


def test_lost_state_stops_the_worker_until_it_is_restored(rig, redis, tmp_path):
    first, second, third = thirds(simulated())
    worker = rig.start()
    rig.send(first)
    rig.wait_until_read()
    rig.run("state", "export", tmp_path / "backup")
    rig.send(second)
    with RedisClient.from_url(redis.url) as client:
        client.delete(*client.keys(f"{rig.cluster.name}:*"))
    assert "pagecast state import" in worker.last_words()
    assert "pagecast state import" in rig.start().last_words()

    rig.run("state", "import", tmp_path / "backup")
    rig.start()
    rig.send(third)
    rig.assert_as_undisturbed()


def test_input_lost_to_retention_stops_the_worker(rig):
    rig.configure(cluster={"partitions": 1})
    first, second, third = thirds(simulated())
    worker = rig.start()
    rig.send(first)
    rig.wait_until_read()
    worker.stop()
    rig.send(second[:50] + second + third)
    with rig.topics() as topics:
        topics.delete_before(rig.cluster.events_topic, {0: len(first) + 50})
    assert "pagecast state skip-lost" in rig.start().last_words()

    assert "+50 offsets" in rig.run("state", "skip-lost").stderr
    rig.start()
    rig.assert_as_undisturbed()

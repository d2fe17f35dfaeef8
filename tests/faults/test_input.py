"""However the input topic is laid out and whatever is in it, the results are the same."""

import pytest
from confluent_kafka import Consumer, TopicPartition
from kafka import KafkaAdminClient

from tests.cluster.traffic import simulated, thirds

pytestmark = pytest.mark.faults


@pytest.mark.parametrize(
    ("partitions", "keyed", "trackers"),
    [(1, True, 2), (1, False, 1), (4, True, 2), (4, False, 3), (16, True, 2), (16, False, 16)],
)
def test_partitions_and_keys(rig, partitions, keyed, trackers):
    rig.configure(cluster={"partitions": partitions, "trackers": trackers})
    rig.start()
    rig.send(simulated(), keyed=keyed)
    rig.assert_as_undisturbed()


def test_transactions_leave_gaps_and_aborted_records(rig):
    rig.start()
    producer = rig.producer(transactional_id=rig.cluster.name)
    producer.init_transactions()
    for third in thirds(simulated()):
        for end in producer.abort_transaction, producer.commit_transaction:
            producer.begin_transaction()
            rig.send(third, producer=producer)
            end()
    rig.wait_until_read()  # past the markers at the very end, too
    rig.assert_as_undisturbed()


def test_poison_goes_to_the_dead_letter_topic(rig):
    poison = [b"\xff\xfe\x00", b'{"type": "request"', b'{"type": "request", "time": "soon"}']
    poison += [b"[" * 100_000, b"x" * 900_000]
    rig.start()
    for third, codec in zip(thirds(simulated()), ("gzip", "snappy", "zstd"), strict=True):
        rig.send(third, producer=rig.producer(compression_type=codec))
    rig.send([*poison, None], partition=0)
    rig.wait_until_read()
    skipped = rig.skipped()
    assert sum(skipped.values()) == len(poison) + 1
    rig.assert_as_undisturbed(skipped)

    consumer = Consumer({"bootstrap.servers": rig.cluster.kafka, "group.id": "dead"})
    consumer.assign([TopicPartition(rig.cluster.dead_topic, 0, 0)])
    letters = consumer.consume(len(poison), 60)
    consumer.close()
    assert [letter.value()[:1000] for letter in letters] == [value[:1000] for value in poison]
    assert all(dict(letter.headers())["reason"].decode() in skipped for letter in letters)


def test_partitions_are_added(rig):
    first, second, third = thirds(simulated())
    rig.start()
    rig.send(first)
    rig.wait_until_read()
    admin = KafkaAdminClient(bootstrap_servers=rig.cluster.kafka)
    admin.create_partitions({rig.cluster.events_topic: 6})
    admin.close()
    rig.wait(lambda: "route:5" in rig.heads())
    rig.wait_for_work(rig.workers[0], "track")
    rig.send(second + third)
    rig.assert_as_undisturbed()


def test_a_fast_partition_waits_for_a_slow_one(rig):
    rig.configure(cluster={"partitions": 2, "max_waiting_views": 50})
    fast, slow = simulated()[0::2], simulated()[1::2]
    rig.start()
    rig.send(fast[:1000], partition=0)
    rig.wait(lambda: b'"ahead":[0]' in getattr(rig.heads().get("track:0"), "progress", b""))
    for _ in range(4):  # rounds of the slow source's heartbeats, for the advice to be heeded
        rig.wait_for_work(rig.workers[0], "track")
    rig.send(fast[1000:], partition=0)
    for _ in range(2):
        rig.wait_for_work(rig.workers[0], "track")
    assert rig.heads()["route:0"].offset <= 1000

    rig.send(slow, partition=1)
    rig.assert_as_undisturbed()

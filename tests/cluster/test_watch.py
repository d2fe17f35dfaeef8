"""What a worker concludes from looking at the topics."""

import asyncio
import json
import time

import pytest

from pagecast.cluster.installation import connect
from pagecast.cluster.watch import Watch
from pagecast.errors import Unavailable
from pagecast.state.journal import Change


@pytest.fixture
async def installation(rig):
    async with connect(rig.settings) as installation:
        yield installation


async def until(condition, watch):
    async with asyncio.timeout(120), watch:
        while not condition():
            await asyncio.sleep(0.05)
    watch.service_reset()


async def rewrite(installation, layout, task, **fields):
    head = (await installation.store.claim(task, layout.generation)).head
    vars(head).update(fields)
    await installation.store.commit(task, head, Change(), b"")


async def test_an_unreachable_broker_is_not_silence(installation, monkeypatch):
    def unreachable(*_):
        raise Unavailable("away")

    looking = Watch(installation, await installation.prepare())
    with monkeypatch.context() as patch:
        patch.setattr(installation.topics, "ends", unreachable)
        await until(lambda: not looking.reachable, looking)
    assert looking.probe is None
    await until(lambda: looking.probe, looking)


async def test_after_an_outage_shippers_get_time_to_come_back(installation):
    layout = await installation.prepare()
    progress = json.dumps({"heartbeat_at": time.time() - 3600})
    await rewrite(installation, layout, "route:0", progress=progress)
    looking = Watch(installation, layout)
    await until(lambda: looking.ends, looking)
    assert looking.probe is None


async def test_only_handled_envelopes_are_deleted(rig, installation):
    layout, topic, producer = (
        await installation.prepare(),
        rig.cluster.batches_topic,
        rig.producer(),
    )
    for _ in range(5):
        producer.produce(topic, b"envelope", partition=1)
    producer.flush()
    await rewrite(installation, layout, "track:1", offset=3)
    with rig.topics() as topics:
        looking = Watch(installation, layout)
        await looking.trim()
        assert topics.starts(topic, [0, 1]) == {0: 0, 1: 0}
        await rewrite(installation, layout, "track:1", offset=5)
        await looking.trim()
        assert topics.starts(topic, [0, 1]) == {0: 0, 1: 3}

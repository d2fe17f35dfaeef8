"""The Redis store, on a single server and on a Redis Cluster."""

import asyncio
import os
from dataclasses import replace
from secrets import token_hex

import pytest
from redis import Redis as Client

from pagecast.engine.messages import Stream
from pagecast.errors import PagecastError
from pagecast.settings.cluster import ClusterSettings
from pagecast.state.connection import Connection
from pagecast.state.journal import PIECE_BYTES, Change
from pagecast.state.redis import Lost, RedisStore, Refused
from pagecast.state.shared import Shared
from tests.services.fixtures import skip_if_missing
from tests.services.redis_server import cluster_of


@pytest.fixture(scope="module")
def redis_cluster(tmp_path_factory):
    """One node that holds all slots. It refuses commands that span slots all the same."""
    with skip_if_missing(), cluster_of(tmp_path_factory.mktemp("cluster"), 1) as (server,):
        yield server


@pytest.fixture(params=["redis", "redis_cluster"])
def settings(request):
    url = request.getfixturevalue(request.param).url
    return ClusterSettings(redis=url, redis_cluster=request.param != "redis", name=token_hex(4))


@pytest.fixture
async def connection(settings):
    connection = Connection(settings)
    yield connection
    await connection.close()


@pytest.fixture
async def store(connection):
    store = RedisStore(connection, "me")
    await store.commit("task", await store.create("task", "first", 0), Change(b"start"), b"")
    return store


async def test_a_claim_fences_off_the_last_holder(store):
    zombie = (await store.claim("task", "first")).head
    successor = (await store.claim("task", "first")).head
    with pytest.raises(Refused):
        await store.commit("task", zombie, Change(b"stale", [b"stale"]), b"stale")
    await store.commit("task", replace(successor, offset=7), Change(entries=[b"a"]), b"out")
    saved = await store.load("task")
    assert (saved.head.offset, saved.state, saved.outbox) == (7, Change(b"start", [b"a"]), b"out")


async def test_a_commit_cannot_be_made_twice(store):
    head = (await store.claim("task", "first")).head
    await store.commit("task", replace(head), Change(entries=[b"a"]), b"")
    with pytest.raises(Refused):
        await store.commit("task", head, Change(entries=[b"a"]), b"")


async def test_a_large_snapshot_replaces_the_journal_and_never_expires(store, connection):
    head, snapshot = (await store.claim("task", "first")).head, os.urandom(2 * PIECE_BYTES + 1)
    await store.commit("task", head, Change(entries=[b"a"]), b"")
    await store.commit("task", head, Change(snapshot), b"")
    assert (await store.load("task")).state == Change(snapshot)
    keys = [key async for key in connection.client.scan_iter(connection.prefix + "*")]
    assert [await connection.client.ttl(key) for key in keys] == [-1, -1, -1]


@pytest.mark.parametrize("part", ["head", "snapshot", "journal", "outbox"])
async def test_an_evicted_key_is_noticed(store, connection, part):
    head = (await store.claim("task", "first")).head
    await store.commit("task", head, Change(entries=[b"a"]), b"")
    await connection.client.delete(f"{connection.prefix}{{task}}:{part}")
    with pytest.raises(Lost):
        await store.claim("task", "first")


async def test_a_worker_of_a_replaced_state_must_stop(store):
    await store.commit("task", await store.create("task", "second", 0), Change(b"new"), b"")
    with pytest.raises(PagecastError, match="replaced"):
        await store.claim("task", "first")


async def test_only_commits_that_the_next_holder_found_are_vouched_for(store):
    old = (await store.claim("task", "first")).head
    new = (await store.claim("task", "first")).head
    await store.commit("task", new, Change(), b"")
    (head,) = await store.heads(["task"])
    assert head.vouches_for(old.epoch, 1)
    assert head.vouches_for(new.epoch, 2)
    assert not head.vouches_for(old.epoch, 2)
    assert not head.vouches_for(new.epoch, 3)


async def test_one_leader_at_a_time(connection):
    ours, theirs = Shared(connection, "we"), Shared(connection, "they")
    assert [await one.leads("duty") for one in (ours, theirs, ours)] == [True, False, True]
    await theirs.resign()
    assert not await theirs.leads("duty")
    await ours.resign()
    assert await theirs.leads("duty")


async def test_two_writers_of_a_note_lose_none_of_each_others_changes(connection, settings):
    other, attempts = Connection(settings), []

    async def append(shared, letter):
        def change(note):
            attempts.append(letter)
            return (note or b"") + letter

        for _ in range(50):
            await shared.revise("name", change)

    ours, theirs = Shared(connection, "we"), Shared(other, "they")
    await asyncio.gather(append(ours, b"a"), append(theirs, b"b"))
    await other.close()
    assert sorted(await ours.recall("name")) == sorted(b"ab" * 50)
    assert len(attempts) > 100  # they did collide


async def test_clearing_spares_other_installations(connection, settings):
    other = Connection(settings.model_copy(update={"name": settings.name + ".2"}))
    ours, theirs, stream = Shared(connection, ""), Shared(other, ""), Stream("a:{b}", "uploads")
    for shared in ours, theirs:
        await shared.publish(stream, b"model")
        await shared.remember("name", b"note")
    await ours.clear()
    assert (await ours.versions(), await ours.notes()) == ({}, {})
    assert list(await theirs.versions()) == [stream]
    assert (await theirs.model(stream), await theirs.notes()) == (b"model", {"name": b"note"})
    await other.close()


async def test_a_full_redis_takes_no_part_of_a_commit(store, settings):
    head = (await store.claim("task", "first")).head
    with Client.from_url(settings.redis.get_secret_value()) as client:
        client.config_set("maxmemory", 1)
        try:
            with pytest.raises(PagecastError, match="maxmemory"):
                await store.commit("task", head, Change(b"new"), b"out")
        finally:
            client.config_set("maxmemory", 0)
    assert (await store.load("task")).state == Change(b"start")

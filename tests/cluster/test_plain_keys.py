"""The plain keys: what they hold, what is written, and who may write."""

import copy
import json
import random
import re
import subprocess
from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from pagecast.engine.messages import Arrival
from pagecast.engine.pipeline import Pipeline
from pagecast.ingest.records import read_records
from pagecast.settings import Settings
from pagecast.state.plain_keys import PlainKeys
from pagecast.state.plain_tables import TOLERANCE, catch_up, tables_of
from pagecast.state.redis import Refused
from pagecast.state.shared import Shared
from tests.cluster import traffic
from tests.cluster.rig import plain_keys
from tests.cluster.test_store import connection, redis_cluster, settings, store

__all__ = ["connection", "redis_cluster", "settings", "store"]

SITE = traffic.SITES[0]


async def claim(store):
    """What a worker that now holds the task confirms it with."""
    return partial(store.confirm, "task", (await store.claim("task", "first")).head)


def views(minute, *pages, visitor=None):
    """One visitor's, or a visitor for each."""
    view = {"type": "request", "site": SITE}
    start = traffic.START + 60 * minute
    return [
        json.dumps(view | {"time": start + n, "visitor": visitor or page, "page": page}).encode()
        for n, page in enumerate(pages)
    ]


def test_a_click_is_written_at_once_and_decay_only_now_and_then():
    pipeline, settings, written, writes = Pipeline(), Settings(), {}, Counter()
    for minute in range(60):
        lines = views(minute, "/busy", "/next", visitor=str(minute))
        if minute == 0:
            lines += views(minute, "/quiet", "/next", visitor="once")
        pipeline.handle(Arrival(read_records(lines, settings)[0]), settings)
        if site := pipeline.forecaster.requests.get(SITE):
            tables = tables_of(site, [60])
            writes.update(name for _, name, _ in catch_up(written, tables))
            exact = site.visits.profile("/quiet").transitions
            assert written["transitions:/quiet"] == pytest.approx(exact, rel=TOLERANCE)
    assert writes["transitions:/busy"] == writes["info"] > 50
    assert 4 <= writes["transitions:/quiet"] <= 6
    assert catch_up(written, tables) == []


async def test_any_series_of_tables_is_matched_across_takeovers(connection, store, settings):
    draw, site = random.Random(0), "}a{%7D"
    for step in range(30):
        if step % 7 == 0:
            keys, confirm = PlainKeys(connection, site), await claim(store)
        names = draw.sample(["transitions:/{é}", "transitions:/b", "sessions", "views:60"], 3)
        pages = draw.sample(range(9000), 8500 if step == 10 else draw.randint(1, 5))
        tables = {name: {f"/{page}": draw.randint(1, 3) for page in pages} for name in names}
        await keys.write(copy.deepcopy(tables), confirm)
        assert plain_keys(settings) == {"%7Da{%257D": tables}


async def test_a_worker_that_lost_its_task_changes_nothing(connection, store, settings):
    zombie, late, was = PlainKeys(connection, SITE), PlainKeys(connection, SITE), await claim(store)
    await zombie.write({"sessions": {"/": 1}}, was)
    successor, now = PlainKeys(connection, SITE), await claim(store)
    await successor.write({"sessions": {"/": 2}}, now)
    for keys in zombie, late:
        with pytest.raises(Refused):
            await keys.write({"sessions": {"/stale": 3}}, was)
    assert plain_keys(settings) == {SITE: {"sessions": {"/": 2}}}
    await successor.write({"sessions": {"/": 4}}, now)
    assert plain_keys(settings) == {SITE: {"sessions": {"/": 4}}}


async def test_writes_that_redis_lost_are_made_again(connection, store, settings):
    keys, confirm, client = PlainKeys(connection, SITE), await claim(store), connection.client
    await keys.write({"sessions": {"/a": 1}}, confirm)
    earlier = {
        key: await client.dump(key)
        for key in [k async for k in client.scan_iter(f"{settings.name}:{{*")]
    }
    await keys.write({"sessions": {"/b": 1}}, confirm)
    for key, value in earlier.items():
        await client.restore(key, 0, value, replace=True)
    await keys.write({"sessions": {"/b": 1, "/c": 1}}, confirm)
    assert plain_keys(settings) == {SITE: {"sessions": {"/b": 1, "/c": 1}}}


async def test_clearing_takes_our_keys_and_no_others(connection, store, settings):
    client, theirs = connection.client, f"{settings.name}:{{{SITE}}}:theirs"
    await PlainKeys(connection, SITE).write({"views:60": {"/": 1}}, await claim(store))
    await client.set(theirs, "kept")
    await Shared(connection, "").clear()
    assert [key.decode() async for key in client.scan_iter(f"{settings.name}:*")] == [theirs]


def test_the_manuals_commands_read_them(rig, redis):
    rig.send(traffic.simulated())
    rig.close_streams(traffic.END + 45)  # so the last closed minute is a busy one
    rig.start()
    rig.wait_until_read()
    rig.assert_plain_keys()

    manual = (Path(__file__).parents[2] / "docs/kafka.md").read_text()
    commands = re.findall(r"^redis-cli (.*?) *(?:#.*)?$", manual, re.M)
    ours = [one.replace("pagecast:", f"{rig.cluster.name}:") for one in commands]
    info, transitions, rate, sessions, likeliest = (
        subprocess.check_output(f"redis-cli -p {redis.port} {one}", shell=True, text=True).split()
        for one in ours
    )
    visits = rig.records()[f"visits:{SITE}:{info[0]}:300"]["pages"]
    assert likeliest[::2] == [one["page"] for one in visits[:10]]
    assert list(map(float, likeliest[1::2])) == [one["mean"] for one in visits[:10]]
    front = json.loads(rig.run("state", "pages", "/", "--site", SITE, "--top", "999").stdout)
    counts = dict(zip(transitions[::2], map(float, transitions[1::2]), strict=True))
    assert counts == pytest.approx(front["transitions"], rel=TOLERANCE)
    assert float(rate[0]) == pytest.approx(front["leave_rate_per_s"], rel=TOLERANCE)
    open_now = rig.run("state", "sessions", "--site", SITE, "--top", "9999").stdout.splitlines()
    resting = Counter(json.loads(one)["last_pages"][-1] for one in open_now)
    assert dict(zip(sessions[::2], map(int, sessions[1::2]), strict=True)) == resting

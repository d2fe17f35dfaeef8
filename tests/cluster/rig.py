"""A cluster under test: real workers in their own processes, under a name of its own."""

import asyncio
import json
import os
import random
import re
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from secrets import token_hex

import pytest
from confluent_kafka import Producer
from redis import Redis, RedisCluster

from pagecast.cluster.installation import connect
from pagecast.cluster.output import OutputTopic
from pagecast.cluster.places import Cluster
from pagecast.cluster.topics import Topics
from pagecast.settings.load import load
from pagecast.state.plain_tables import TOLERANCE, tables_of
from tests.cluster import traffic

PATIENCE_S = 240
PAGECAST = [sys.executable, "-m", "pagecast"]


def plain_keys(cluster):
    """What Redis holds, found without its index: by site, key and field."""
    kind, sites = RedisCluster if cluster.redis_cluster else Redis, {}
    with kind.from_url(cluster.redis.get_secret_value(), decode_responses=True) as client:
        for key in client.scan_iter(f"{cluster.name}:{{*", 1000):
            site, name = re.fullmatch(r".*?:\{(.*?)\}:(.*)", key).groups()
            tables = sites.setdefault(site, {})
            if name.startswith("views:"):
                tables[name] = dict(client.zrange(key, 0, -1, withscores=True))
            elif name not in ("fence", "keys"):
                tables[name] = {field: float(value) for field, value in client.hgetall(key).items()}
    return sites


class Worker(subprocess.Popen):
    def __init__(self, command, log, **options):
        self.log = log
        with log.open("wb") as file:
            super().__init__(command, stdout=file, stderr=file, **options)

    @property
    def said(self):
        return self.log.read_text()

    def stop(self):
        self.terminate()
        assert self.wait(PATIENCE_S) == 0, self.said

    def crash(self):
        self.kill()
        self.wait()

    def last_words(self):
        """Of a worker that is expected to give up."""
        assert self.wait(PATIENCE_S) == 1, self.said
        assert "Traceback" not in self.said, self.said
        return self.said.splitlines()[-1]


class Rig:
    """Use it in a `with` block. Keywords are tables of settings.

    By default silence moves no time, so a slow machine cannot change a result.
    """

    def __init__(self, folder, kafka, redis, **tables):
        self.folder, self.workers, self._output, self._values = folder, [], None, []
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("PAGECAST_")}
        self.env["XDG_STATE_HOME"] = str(folder)
        name = f"test-{token_hex(4)}"
        self.config = folder / f"{name}.toml"
        cluster = {"kafka": kafka, "redis": redis, "name": name, "member_timeout_s": 6}
        self._tables = {"cluster": cluster, "forecast": {"idle_s": 3600}}
        self._random = random.Random(0)
        self.configure(**tables)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        for worker in self.workers:
            worker.crash()
            if failure:
                print(f"--- worker {worker.pid}\n{worker.said[-5000:]}")
        if self._output:
            self._output.close()

    def configure(self, **tables):
        for name, table in tables.items():
            self._tables.setdefault(name, {}).update(table)
        self.config.write_text(
            "".join(
                f"{name}.{key} = {json.dumps(value)}\n"
                for name, table in self._tables.items()
                for key, value in table.items()
            )
        )
        self.settings = load(self.config)
        self.cluster = self.settings.cluster

    def start(self, *arguments, command="worker"):
        log = self.folder / f"{self.config.stem}-{len(self.workers)}.log"
        command = [*PAGECAST, command, "--config", self.config, *arguments]
        self.workers.append(Worker(command, log, env=self.env, cwd=self.folder))
        return self.workers[-1]

    def run(self, *arguments, status=0):
        command = [*PAGECAST, *arguments, "--config", self.config]
        done = subprocess.run(command, capture_output=True, text=True, env=self.env)
        assert done.returncode == status, done.stderr
        return done

    def topics(self):
        return closing(Topics(self.cluster))

    def producer(self, **options):
        options = {name.replace("_", "."): value for name, value in options.items()}
        base = {"bootstrap.servers": self.cluster.kafka, "enable.idempotence": True, "log_level": 0}
        with self.topics() as topics:
            self.partitions = topics.events().partitions
        return Producer(base | {"reconnect.backoff.max.ms": 500} | options)

    def send(self, values, *, keyed=False, partition=None, producer=None):
        """Unless told otherwise, each record goes to a random partition."""
        producer, failures = producer if producer is not None else self.producer(), []

        def report(error, _):
            failures.extend([error] if error else [])

        for value in values:
            if keyed:
                place = {"key": json.loads(value).get("visitor", "")}
            else:
                anywhere = self._random.randrange(self.partitions)
                place = {"partition": anywhere if partition is None else partition}
            producer.produce(self.cluster.events_topic, value, on_delivery=report, **place)
        assert producer.flush(PATIENCE_S) == 0
        assert not failures

    @contextmanager
    def trickling(self, values):
        """Send values bit by bit while the block runs, and the rest when it ends."""
        producer, hurry = self.producer(), threading.Event()

        def trickle():
            for start in range(0, len(values), 20):
                self.send(values[start : start + 20], producer=producer)
                hurry.wait(0.1)

        thread = threading.Thread(target=trickle, daemon=True)
        thread.start()
        try:
            yield
        finally:
            hurry.set()
        thread.join()

    def records(self):
        """All that the output topic has given so far, by id."""
        self._output = self._output or OutputTopic(self.cluster, from_start=True)
        while values := self._output.poll():
            self._values += values
        return traffic.by_id(self._values)

    def heads(self):
        async def read():
            async with connect(self.settings) as installation:
                if (layout := await installation.layout()) is None:
                    return {}
                sizes = layout.sources, layout.trackers, layout.forecasters
                pairs = zip(installation.roles(layout), sizes, strict=True)
                tasks = [task for role, size in pairs for task in role.tasks(size)]
                return dict(zip(tasks, await installation.store.heads(tasks), strict=True))

        return asyncio.run(read())

    def plain_keys(self):
        return plain_keys(self.cluster)

    def assert_plain_keys(self):
        """Of a rig that has read all its input: they come to match the state."""
        horizons_s, sites = (
            self.settings.forecast.horizons_s,
            Cluster(self.settings).export().forecaster.requests,
        )
        expected = {name: tables_of(site, horizons_s) for name, site in sites.items()}
        assert all(expected[site]["transitions:/"] for site in traffic.SITES)

        def times(found):
            return {site: tables.get("info") for site, tables in found.items()}

        self.wait(lambda: times(self.plain_keys()) == times(expected))
        for site, tables in self.plain_keys().items():
            near = {name: pytest.approx(one, rel=TOLERANCE) for name, one in expected[site].items()}
            assert tables == {name: one for name, one in near.items() if one.expected}

    def skipped(self):
        return Cluster(self.settings).inspect().overview()["skipped"]

    def holdings(self, worker):
        heads = self.heads().items()
        return {task for task, head in heads if head.owner.split()[1] == b"%d" % worker.pid}

    def wait(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not (result := condition()):
            for worker in self.workers:
                assert worker.returncode is not None or worker.poll() is None, worker.said
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.2)
        return result

    def wait_for_work(self, worker, stage):
        """Until the worker holds a task of the stage and has committed to it again."""

        def commits():
            heads, held = self.heads(), self.holdings(worker)
            return sum(h.commits for u, h in heads.items() if u in held and u.startswith(stage))

        before = self.wait(commits)
        self.wait(lambda: commits() > before)

    def wait_until_read(self):
        with self.topics() as topics:
            events = topics.events()
            ends = topics.ends(events.name, range(events.partitions))

        def read():
            offsets = {task: head.offset for task, head in self.heads().items()}
            return all(offsets.get(f"route:{p}", -1) >= end for p, end in ends.items())

        self.wait(read)

    def close_streams(self, *at):
        producer = self.producer()
        for partition in range(self.partitions):
            self.send(traffic.closing(*at), partition=partition, producer=producer)

    def assert_as_undisturbed(self, skipped=None):
        """Of a rig that was sent all of `traffic.simulated()`."""
        self.close_streams()
        records, summary = traffic.expected()
        self.wait_until_read()
        found = Cluster(self.settings).export().summary()
        assert traffic.counts(found) == traffic.counts(summary), (found, summary)
        assert found.skipped == (skipped or {}), found
        self.assert_records(records)

    def assert_records(self, expected):
        """Wait for all of these, and for no others."""

        def complete():
            found = self.records()
            for name, record in found.items():
                assert record == expected.get(name), f"{record}\ninstead of\n{expected.get(name)}"
            return len(found) == len(expected)

        self.wait(complete)

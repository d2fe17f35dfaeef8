"""From Kafka to forecasts with durable state, beside stream engines that only count clicks."""

import json
import sys
import threading
import time
from contextlib import closing

import numpy as np
from redis import Redis as Client

from benchmarks import peers
from benchmarks.measure import cost, cpu_s, medians, table
from benchmarks.traffic import START, views
from pagecast.cluster.output import OutputTopic
from pagecast.cluster.places import Cluster
from tests.cluster.rig import Rig
from tests.services.kafka_server import Kafka
from tests.services.redis_server import Redis

EVENTS, FAUST_EVENTS, SESSIONS_PER_MINUTE = 2_000_000, 100_000, 6000
LATENESS_S = 30


class Bench:
    def __init__(self, folder, kafka, redis):
        self.folder, self.kafka, self.redis = folder, kafka, redis
        events = views(EVENTS, SESSIONS_PER_MINUTE)
        self.times, self.keys = events.time, events.visitor.tolist()
        self.values = [
            json.dumps({"type": "request", "time": time, "visitor": visitor, "page": page})
            for time, visitor, page in zip(self.times.tolist(), self.keys, events.page, strict=True)
        ]
        self.last_window = int((self.times[-1] - LATENESS_S - 1) // 60 * 60)

    def rig(self, **cluster):
        return Rig(
            self.folder, self.kafka.address, self.redis.url, cluster=cluster, forecast={"idle_s": 5}
        )

    def empty_redis(self):
        """As a new server, or a run would pay for rewriting earlier ones. Returns its CPU time."""
        with Client.from_url(self.redis.url) as client:

            def settle():
                while client.info("persistence")["aof_rewrite_in_progress"]:
                    time.sleep(0.1)

            client.flushall()
            settle()
            client.bgrewriteaof()
            settle()
        return cpu_s(self.redis.process.pid)

    def send(self, rig, total, rate=np.inf):
        """One event a record, keyed by visitor. Returns when each thousand was sent."""
        producer, topic = (
            rig.producer(linger_ms=20, compression_type="lz4"),
            rig.cluster.events_topic,
        )
        started, sent_at = time.monotonic(), []
        for start in range(0, total, 1000):
            time.sleep(max(started + start / rate - time.monotonic(), 0))
            sent_at.append(time.monotonic())
            for number in range(start, start + 1000):
                producer.produce(topic, self.values[number], self.keys[number])
            while len(producer) > 50_000:
                producer.poll(0.01)
            producer.poll(0)
        producer.flush()
        return np.array(sent_at)

    def forecasts(self, rig):
        """Wait for the last window's forecast. Returns when each window's was seen."""
        seen, deadline = {}, time.monotonic() + 600
        with closing(OutputTopic(rig.cluster, from_start=True)) as output:
            while self.last_window not in seen:
                assert time.monotonic() < deadline, rig.workers[0].said
                for value in output.poll():
                    if value.startswith(b'{"type":"visits"'):
                        seen[int(json.loads(value)["id"].split(":")[2])] = time.monotonic()
        return seen

    def pagecast(self, topic, workers=1):
        """CPU seconds with Redis's, wall seconds, and each worker's CPU seconds."""
        with self.rig(input_topic=topic) as rig:
            before_s, started = self.empty_redis(), time.monotonic()
            processes = [rig.start() for _ in range(workers)]
            self.forecasts(rig)
            rig.wait_until_read()
            wall_s, spent_s = time.monotonic() - started, [cpu_s(p.pid) for p in processes]
            total_s = sum(spent_s) + cpu_s(self.redis.process.pid) - before_s
            summary = Cluster(rig.settings).export().summary()
            assert summary.views == (self.times < self.last_window).sum(), summary
        return total_s, wall_s, *spent_s

    def peer(self, command, topic, total):
        before_s, answer = self.empty_redis(), self.folder / "answer"
        with answer.open("w") as file:
            arguments = self.kafka.address, topic, total, self.redis.url
            spent = cost([*command, *arguments], stdout=file, cwd=self.folder)
        clicks, at_most = int(answer.read_text().split()[-1]), total - len(set(self.keys[:total]))
        assert 0.999 * at_most <= clicks <= at_most, f"{command} counted {clicks}, not {at_most}"
        return spent.cpu_s + cpu_s(self.redis.process.pid) - before_s, spent.wall_s

    def delays_s(self, rate):
        """From the sending of the first event that closes a window, to the window's forecast."""
        with self.rig() as rig:
            rig.start()
            rig.wait(lambda: rig.heads() and all(head.commits for head in rig.heads().values()))
            time.sleep(3)
            seen = {}
            reader = threading.Thread(target=lambda: seen.update(self.forecasts(rig)))
            reader.start()
            sent_at = self.send(rig, EVENTS, rate)
            reader.join()
        ends = np.arange(START + 60, self.last_window + 1, 60)
        closed_at = sent_at[np.searchsorted(self.times, ends + LATENESS_S) // 1000]
        return np.array([seen[end] for end in ends.tolist()]) - closed_at


def run(folder, runs):
    with (
        Kafka(folder / "kafka") as kafka,
        Redis(folder / "redis", "--rdbcompression", "no") as redis,
    ):
        bench = Bench(folder, kafka, redis)
        for topic, total in ("all", EVENTS), ("few", FAUST_EVENTS):
            with bench.rig(input_topic=topic) as rig:
                bench.send(rig, total)
        quix, pathway = (peers.command("streams", f"{n}_sessions.py") for n in ("quix", "pathway"))
        faust = [sys.executable, peers.HERE / "faust_sessions.py"]
        entries = {
            "pagecast": (EVENTS, lambda: bench.pagecast("all")[:2]),
            "Quix Streams": (EVENTS, lambda: bench.peer(quix, "all", EVENTS)),
            "Pathway": (EVENTS, lambda: bench.peer(pathway, "all", EVENTS)),
            "Faust, Redis for each": (FAUST_EVENTS, lambda: bench.peer(faust, "few", FAUST_EVENTS)),
        }
        rounds = [[measure() for _, measure in entries.values()] for _ in range(runs)]
        costs = [medians(column) for column in zip(*rounds, strict=True)]
        rows = [
            (name, total, cpu, wall, total / cpu, EVENTS / costs[0][0] / (total / cpu))
            for (name, (total, _)), (cpu, wall) in zip(entries.items(), costs, strict=True)
        ]
        columns = "", "Events", "CPU s", "Wall s", "Events a CPU s", "pagecast is x"
        table("One event a record, four partitions", columns, rows)

        shared = medians(bench.pagecast("all", workers=2) for _ in range(runs))
        table("Two workers", ("CPU s with Redis", "Wall s", "First", "Second"), [shared])

        rate = EVENTS / costs[0][1] / 2
        delays_s = np.concatenate([bench.delays_s(rate) for _ in range(runs)])
        row = rate, len(delays_s), *np.percentile(delays_s, [50, 99, 100])
        columns = "Events a second", "Windows", "Median s", "p99 s", "Longest s"
        table("From a window's close to its forecast, at half of full load", columns, [row])

"""The commands that work with a saved state, Kafka or a cache, on a small input and a large one."""

import os
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from benchmarks.commands import COLUMNS, checked
from benchmarks.live import SITES, serving, write_site
from benchmarks.measure import PAGECAST, cost, medians, table
from benchmarks.traffic import write_log
from pagecast.cluster.places import Cluster, Folder
from pagecast.records import Warm, to_json_lines
from pagecast.records.base import header
from pagecast.records.warm import WarmPage
from pagecast.state.archive import Archive
from tests.cluster.rig import Rig
from tests.services.kafka_server import Kafka
from tests.services.redis_server import Redis


def state(rig, log, views):
    """`run` catching up, then each `state` command, in a folder and in Redis."""
    file, folder = log.with_suffix(".state"), log.with_suffix(f".{time.time_ns()}")

    def command(words, proof=""):
        return checked(["state", *words, "--config", rig.config], proof)

    for name in "`run`, to caught up", "`run` again, from its state":
        with serving(log, "--state", folder) as server:
            yield name, server.catching_up
        assert Folder(folder, rig.settings).export().summary().lines > views
    yield "`state build`", command(["build", log, "--out", file])
    for name, place in ("folder", ["--state", folder]), ("Redis", []):
        yield f"`state import`, {name}", command(["import", file, "--replace", *place])
        yield f"`state show`, {name}", command(["show", *place], '"open_sessions": [1-9]')
        yield f"`state sessions`, {name}", command(["sessions", *place], '"last_pages":."/')
        yield f"`state pages`, {name}", command(["pages", *place], '"transitions":{"/')
        file.unlink()
        yield f"`state export`, {name}", command(["export", file, *place])
        assert Archive.read(file).summary().views > 0.8 * views  # the last minutes are still open
    yield "`state reset`", command(["reset", "--yes"])
    assert Cluster(rig.settings).export().summary().lines == 0
    yield "`state skip-lost`, with nothing lost", command(["skip-lost"])
    file.unlink()


def ship(rig, log, lines):
    yield "`ship`", checked(["ship", log, "--config", rig.config], "")
    with rig.topics() as topics:
        topic = topics.events()
        assert sum(topics.ends(topic.name, range(topic.partitions)).values()) > lines // 4


def tail(rig, records):
    producer = rig.producer(compression_type="lz4", queue_buffering_max_messages=0)
    values = records.read_bytes().splitlines()
    with rig.topics() as topics:
        topic = topics.forecasts()
    for value in values:
        producer.produce(topic.name, value)
    producer.flush()
    words = ["tail", "--from-start", "--no-follow", "--config", rig.config]
    yield "`tail` of its records", checked(words, rf"\A(?:.*+\n){{{len(values)}}}\Z")


class Cache(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Cache: HIT\r\nContent-Length: 0\r\n\r\n")


def warm(records, pages):
    """Only the last record is current. The rate limit is at its highest."""
    listed = [WarmPage(f"/page-{number}", 0.9) for number in range(pages)]
    current = Warm(**header("warm", "default", time.time()), pages=listed)
    file = records.with_suffix(".warm")
    file.write_bytes(records.read_bytes() + to_json_lines([current]))
    with ThreadingHTTPServer(("127.0.0.1", 0), Cache) as cache:
        Thread(target=cache.serve_forever, daemon=True).start()
        words = ["warm", file, "--target", f"http://127.0.0.1:{cache.server_port}"]
        env = os.environ | {"PAGECAST_WARMING__RATE_PER_S": "1000"}
        spent = checked(words, f'"already_cached":{pages},', env=env)
        cache.shutdown()
    yield f"`warm` from those, and {pages:,} pages", spent


def transport(rig, log, lines, records, pages):
    return [*ship(rig, log, lines), *tail(rig, records), *warm(records, pages)]


def run(folder, runs):
    with Kafka(folder / "kafka") as kafka, Redis(folder / "redis") as redis:

        def report(title, commands, *arguments):
            rounds = []
            for _ in range(runs):
                with Rig(folder, kafka.address, redis.url) as rig:
                    rounds.append(dict(commands(rig, *arguments)))
            rows = ((name, *medians(one[name] for one in rounds)) for name in rounds[0])
            table(title, COLUMNS, rows)

        for title, size in SITES.items():
            views = write_site(log := folder / "events.jsonl", *size)
            report(f"{title}, {views:,} views", state, log, views)
        for lines, pages in (1000, 10), (400_000, 1000):
            log, records = write_log(folder / "access.log", lines), folder / "records.jsonl"
            cost([*PAGECAST, "replay", log, "--emit", "visits,warm,next_page", "--out", records])
            report(f"A log of {lines:,} lines", transport, log, lines, records, pages)

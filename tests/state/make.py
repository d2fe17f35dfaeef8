"""Save well-filled states of today's format, once, as it is released:

    python -m tests.state.make tests/state/format_2/states.tar.xz

All data is simulated: two sites with nine days of counts and 150 minutes of requests, each with a
surge near the end. `said.json` holds what this release read from each state, and what it made
of the events that followed. `documents.msgpack` has single documents that fill the rarer fields.
"""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import threading
import time
from contextlib import closing
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import chain, compress
from pathlib import Path

import msgspec
import numpy as np
import redis
from confluent_kafka import Consumer, TopicPartition

from pagecast import Engine
from pagecast.agents.embedded import Embedded
from pagecast.agents.feeds import Feeds
from pagecast.agents.services import run_with_services
from pagecast.alerts.outbox import Outbox
from pagecast.cluster.places import Cluster, Folder
from pagecast.demo.simulate import NewsSite, rhythm, upload_history
from pagecast.engine.pipeline import Pipeline
from pagecast.events import Event, Events, Kind
from pagecast.ingest.feeds.poller import FeedState
from pagecast.ingest.files.follow import Follower
from pagecast.ingest.files.positions import Positions
from pagecast.ingest.formats.native import to_json
from pagecast.settings import Settings
from pagecast.state.archive import Archive
from pagecast.state.inspection import Inspection
from pagecast.state.journal import Closed
from pagecast.state.sqlite import SqliteStore
from pagecast.state.version import holds, unseal
from tests.cluster.rig import Rig, Worker
from tests.services.kafka_server import Kafka
from tests.services.redis_server import Redis
from tests.state import oddities
from tests.state.shape import filled

WORK = Path("/tmp/example")
SITES = "news.example.org", "shop.example.net"
DAYS = 9
START = NewsSite().start + 11 * 3600
LIVE = START + 140 * 60  # `run` has caught up
RESTARTED = START + 146 * 60  # it writes its last snapshot, with the first site's alert firing
KILLED = START + 152 * 60 + 15  # the second site's alert has fired since, in the journal
TALLIES, BATCHES, STOPPED = (KILLED + 120 * n for n in (1, 2, 3))  # see `cluster`
END = START + 200 * 60
SURGES = START + 135 * 60, START + 142 * 60


def sites():
    return [
        NewsSite(START, seed, sessions_per_minute=5, surge_at=surge_at, site=site)
        for seed, (site, surge_at) in enumerate(zip(SITES, SURGES, strict=True))
    ]


def requests():
    """Native events. A few views are prefetches, and a few lines are no events."""
    events = Events.concat([site.until(END) for site in sites()])
    events = events[np.argsort(events.time, kind="stable")]
    events.kind[np.flatnonzero(events.kind == Kind.VIEW)[::97]] = Kind.PREFETCH
    lines = to_json(events)
    return [(datetime.fromisoformat(json.loads(one)["time"]).timestamp(), one) for one in lines]


def between(lines, start, end):
    return [line for at, line in lines if start <= at < end]


def history():
    """Requests by the minute, with an outage of three hours, and uploads by the hour."""
    rng, rows = np.random.default_rng(0), []
    for minute in range(START - DAYS * 86_400, START, 60):
        if not 0 <= minute - (START - 3 * 86_400) < 3 * 3600:
            rows += [
                Event(minute, Kind.TRAFFIC, rng.poisson(58 * rhythm(minute)), s) for s in SITES
            ]
    return Events.of(rows), Events.concat([upload_history(site, DAYS) for site in sites()])


def write_table(path, events):
    rows = zip(events.time, events.site, events.amount, strict=True)
    text = [f"{datetime.fromtimestamp(t, UTC):%FT%TZ},{site},{n}\n" for t, site, n in rows]
    path.write_text("time,site,count\n" + "".join(sorted(text)))


class Web(BaseHTTPRequestHandler):
    """A feed that gains an entry every other time it is read, and a webhook that is down."""

    readings = 0

    def do_GET(self):
        Web.readings += 1
        items = "".join(
            f"<item><title>Note {n}</title><link>https://{SITES[0]}/notes/{n}</link></item>"
            for n in range(12 + Web.readings // 2)
        )
        self.send_response(200)
        self.send_header("ETag", f'"{Web.readings}"')
        self.end_headers()
        self.wfile.write(f"<rss><channel>{items}</channel></rss>".encode())

    def do_POST(self):
        self.send_response(503)
        self.end_headers()

    def log_message(self, *_):
        pass


async def run(url, start, end, last_signal):
    """`pagecast run`, on a clock that moves 15 s at a time."""
    settings = Settings(
        input={"feeds": [{"url": f"{url}/feed", "site": SITES[0]}], "feed_every_s": 120},
        alerts={"webhook": f"{url}/hook"},
    )
    lines, clock, store = requests(), [start], SqliteStore(WORK / "state")
    saved = store.recall("positions")
    files = ([WORK / name] for name in ("events.jsonl", "uploads.csv", "traffic.csv"))
    follower = Follower(*files, settings, unseal(saved, Positions) if saved else None)
    host = Embedded(follower, store, settings, lambda records: None, lambda: clock[0])

    async def live():
        while not host.status.caught_up:
            await asyncio.sleep(0.1)
        while clock[0] < end:
            with (WORK / "events.jsonl").open("ab") as log:
                log.writelines(one + b"\n" for one in between(lines, clock[0], clock[0] + 15))
            clock[0] += 15
            await asyncio.sleep(0.6)
        await asyncio.sleep(3)
        os.kill(os.getpid(), last_signal)
        await asyncio.sleep(60)

    driving = asyncio.create_task(live())
    await run_with_services(host, host, Feeds(host, lambda: follower.homes, host.accept))
    driving.cancel()


def by_minute(history, start):
    counts = enumerate(history.counts(start, history.end).tolist())
    return {start + 60 * at: count for at, count in counts if count}


def described(archive, following):
    """What the state holds, and what comes of it after the `following` events."""
    engine = Engine()
    engine._pipeline = Pipeline(archive.routers[0], archive.tracker, archive.forecaster)
    look, found = Inspection(archive.routers, [archive.tracker], archive.forecaster), {}
    for site, stream in archive.forecaster.requests.items():
        uploads, pages = archive.forecaster.uploads[site], stream.stats.pages
        found[site] = {
            "time": stream.time,
            "sessions": list(look.sessions(site, 10**6)),
            "pages": list(look.pages(site, None, 30)),
            "known_pages": sorted(pages.names),
            "public_pages": sorted(compress(pages.names, pages.public)),
            "firing": stream.alerts.firing,
            "alerts": stream.history.alerts,
            "visits": stream.history.visits,
            "traffic": stream.traffic.latest,
            "uploads": uploads.series.latest,
            "warm": stream.warm.latest,
            "next_page": engine.next_page(["/"], site=site),
            "scores": stream.scorer.scores(),
            "upload_scores": uploads.scorer.scores(),
            "requests_by_minute": by_minute(stream.traffic.history, min(stream.history.counts)),
            "uploads_by_minute": uploads.history.counts,
            "views_by_minute": stream.history.totals,
            "visit_bands": stream.history.visit_bands,
        }
    notes = {}
    for name, note in archive.notes.items():
        if name == "positions":
            notes[name] = [mark.offset for mark in unseal(note, Positions).logs]
        elif name == "feeds":
            notes[name] = [sorted(m.entries) for m in unseal(note, FeedState).documents.values()]
        elif name.startswith("alerts/"):
            notes[name] = unseal(note, Outbox).owed
    said = msgspec.to_builtins({"summary": archive.summary(), "sites": found, "notes": notes})
    if len(archive.routers) == 1:
        records = engine.feed(following) + engine.finish()
        latest = {(r.type, r.site, getattr(r, "horizon_s", 0)): r for r in records}
        said["then"] = {
            "summary": engine.summary(),
            "alerts": [record for record in records if record.type == "alert"],
            "latest": [record for record in latest.values() if record.type != "alert"],
        }
    return said


def cluster(lines):
    """The export, on two partitions. Workers are killed with both inner topics unread."""
    launch = "import socket; socket.gethostname = lambda: 'worker'; import pagecast.__main__"
    with (
        Kafka(WORK / "kafka") as kafka,
        Redis(WORK / "redis") as server,
        Rig(WORK, kafka.address, server.url, cluster={"name": "old", "partitions": 2}) as rig,
    ):
        rig.run("state", "import", WORK / "export")
        stages = [
            (KILLED, TALLIES, ["route", "track", "forecast"]),
            (TALLIES, BATCHES, ["route", "track"]),
            (BATCHES, STOPPED, ["route"]),
        ]
        for start, end, names in stages:
            flags = "--stages", ",".join(names)
            command = [sys.executable, "-c", launch, "worker", "--config", rig.config, *flags]
            rig.workers.append(Worker(command, WORK / f"{start}.log", env=rig.env))
            rig.wait(lambda names=names: len(rig.holdings(rig.workers[-1])) == 2 * len(names))
            for at in range(start, end, 30):
                rig.send(between(lines, at, at + 30), keyed=True)
                rig.wait_until_read()
            time.sleep(4)
            rig.workers[-1].crash()

        client, keys = redis.Redis.from_url(server.url), {}
        read = {b"string": client.get, b"hash": client.hgetall}
        read[b"list"] = lambda key: client.lrange(key, 0, -1)
        for key in sorted(client.keys()):
            if b":v1:" in key and b":lease:" not in key:  # the plain keys are written anew
                keys[key] = read[client.type(key)](key)
        topics = {f"old.{name}": records(kafka, f"old.{name}") for name in INNER_AND_INPUT}
        said = described(Cluster(rig.settings).export(), [])
        said["heads"] = {unit: [h.offset, h.entries] for unit, h in rig.heads().items()}
        return msgspec.msgpack.encode({"redis": keys, "kafka": topics}), said


INNER_AND_INPUT = "parcels", "tallies", "events"


def records(kafka, topic):
    """Each partition's values by offset. Those that were trimmed away are None."""
    options = {"bootstrap.servers": kafka.address, "group.id": "dump"}
    with closing(Consumer(options)) as consumer:
        partitions = []
        for number in range(2):
            low, high = consumer.get_watermark_offsets(TopicPartition(topic, number))
            consumer.assign([TopicPartition(topic, number, low)])
            partitions.append([None] * low + [consumer.poll(30).value() for _ in range(low, high)])
    return partitions


def killed_run(lines):
    traffic, uploads = history()
    write_table(WORK / "traffic.csv", traffic)
    write_table(WORK / "uploads.csv", uploads)
    backlog = between(lines, 0, LIVE)
    backlog[500:500] = [b"{not an event}"] * 3
    (WORK / "events.jsonl").write_bytes(b"\n".join(backlog) + b"\n")
    web = HTTPServer(("127.0.0.1", 0), Web)
    threading.Thread(target=web.serve_forever, daemon=True).start()
    for span in (LIVE, RESTARTED, signal.SIGTERM), (RESTARTED, KILLED, signal.SIGKILL):
        url = f"http://127.0.0.1:{web.server_port}"
        subprocess.run([sys.executable, "-m", __spec__.name, url, *(str(int(n)) for n in span)])
    shutil.copytree(WORK / "state", WORK / "run")  # as it was left, before anything opens it
    Folder(WORK / "state", Settings()).export().write(WORK / "export")


def saved_engine(lines):
    """Of the first site alone."""
    engine = Engine()
    for part in [*map(to_json, reversed(history())), between(lines, 0, KILLED)]:
        engine.feed(one for one in part if SITES[0].encode() in one)
    (WORK / "engine").write_bytes(engine.save())


def documents():
    """For each field, the smallest that fills it."""
    with closing(SqliteStore(WORK / "state")) as store:
        saved, notes = store.load().values(), store.notes().values()
    entries = [entry for change in saved for entry in change.entries]
    assert any(holds(entry, Closed) for entry in entries), "a snapshot came last: move KILLED"
    smallest = {}
    for document in chain(oddities.documents(), notes, entries):
        for name in filled(document):
            smallest[name] = min(smallest.get(name, document), document, key=len)
    return sorted(set(smallest.values()))


def pack(lines, out):
    following = between(lines, KILLED, END)
    (WORK / "following.jsonl").write_bytes(b"\n".join(following) + b"\n")
    own = [one for one in following if SITES[0].encode() in one]
    engine = Engine.load((WORK / "engine").read_bytes())
    said = {
        "killed_at": KILLED,
        "stopped_at": STOPPED,
        "run": described(Archive.read(WORK / "export"), following),
        "engine": described(Archive.of(engine._pipeline), own),
    }
    dump, said["cluster"] = cluster(lines)
    (WORK / "cluster.msgpack").write_bytes(dump)
    (WORK / "documents.msgpack").write_bytes(msgspec.msgpack.encode(documents()))
    (WORK / "said.json").write_bytes(msgspec.json.encode(said))

    def anonymous(member):
        member.uid, member.gid, member.uname, member.gname, member.mtime = 0, 0, "", "", KILLED
        return member

    names = (
        "run export engine cluster.msgpack documents.msgpack events.jsonl following.jsonl said.json"
    )
    with tarfile.open(out, "w:xz", preset=9) as tar:
        for name in names.split():
            tar.add(WORK / name, name, filter=anonymous)


def main(out):
    WORK.mkdir()
    lines = requests()
    killed_run(lines)
    saved_engine(lines)
    pack(lines, out)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        main(Path(sys.argv[1]))
    else:
        asyncio.run(run(sys.argv[1], *map(int, sys.argv[2:])))

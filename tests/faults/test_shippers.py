"""`ship --follow` on several servers, through outages, stops and crashes: each view counts once."""

from collections import Counter
from datetime import UTC, datetime

import pytest

from pagecast.cluster.places import Cluster

pytestmark = pytest.mark.faults

START = 1_773_144_000
AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"


class Server:
    """A log that gets a page and two assets `views_s` times a second, and its shipper."""

    def __init__(self, rig, number, views_s=2):
        self.rig, self.number, self.views_s, self.seconds = rig, number, views_s, 0
        self.log = rig.folder / f"web{number}.log"
        self.write(60)
        self.ship()

    def ship(self):
        self.shipper = self.rig.start(self.log, "--follow", command="ship")

    def write(self, seconds):
        with self.log.open("a") as file:
            for second in range(self.seconds, self.seconds + seconds):
                time = f"{datetime.fromtimestamp(START + second, UTC):%d/%b/%Y:%H:%M:%S %z}"
                for view in range(self.views_s):
                    address = f"203.0.{self.number}.{(second + 7 * view) % 250}"
                    for path in f"/page/{second % 9}", "/a.css", "/b.js":
                        request = f'"GET {path} HTTP/1.1" 200 5 "-" "{AGENT}"'
                        file.write(f"{address} - - [{time}] {request}\n")
        self.seconds += seconds


@pytest.fixture
def rig(rig):
    rig.configure(forecast={"idle_s": 1, "emit": ["traffic"]}, cluster={"partitions": 3})
    rig.start()
    return rig


def sources(rig):
    """How far each log has been read by any router, in seconds."""
    reached = Counter()
    for router in Cluster(rig.settings).inspect().routers if rig.heads() else ():
        for name, source in router.sources.known.items():
            log = name.rpartition("/")[2]
            reached[log] = max(reached[log], source.latest - START + 1)
    return reached


def wait_until_shipped(rig, *servers):
    rig.wait(lambda: all(sources(rig)[one.log.name] == one.seconds for one in servers))


def assert_each_counted_once(rig, *servers):
    wait_until_shipped(rig, *servers)
    for server in servers:
        server.shipper.stop()
    rig.close_streams()
    rig.wait_until_read()
    requests = Counter()
    for server in servers:
        requests.update({START + at: 180 * server.views_s for at in range(0, server.seconds, 60)})

    def complete():
        archive = Cluster(rig.settings).export()
        counts = archive.forecaster.requests["default"].history.counts
        assert all(count <= requests[start] for start, count in counts.items()), counts
        return counts == requests and archive

    archive = rig.wait(complete)
    summary = archive.summary()
    assert summary.views == requests.total() / 3
    assert summary.skipped.keys() <= {"duplicate"} and not summary.overdue
    return archive


def test_three_logs_while_the_brokers_are_down(rig, kafka):
    servers = [Server(rig, number) for number in range(3)]
    wait_until_shipped(rig, *servers)
    kafka.kill()
    for server in servers:
        server.write(180)
    kafka.start()
    assert_each_counted_once(rig, *servers)


def test_one_of_two_shippers_is_stopped_for_minutes(rig):
    running, stopped = Server(rig, 0), Server(rig, 1)
    wait_until_shipped(rig, running, stopped)
    stopped.shipper.stop()
    for server in running, stopped:
        server.write(240)
    rig.wait(lambda: any(name.startswith("traffic") for name in rig.records()))
    stopped.ship()
    archive = assert_each_counted_once(rig, running, stopped)
    assert sum(stream.amended for stream in archive.tracker.streams.values()) >= 240 * 6


def test_a_shipper_is_killed_six_times_in_a_backlog(rig):
    server = Server(rig, 0, views_s=20)
    wait_until_shipped(rig, server)
    with rig.topics() as topics:

        def sent():
            return sum(topics.ends(rig.cluster.events_topic, range(3)).values())

        for _ in range(6):
            before = sent()
            server.write(300)
            while sent() == before:  # without a pause, so as to strike in the middle of a batch
                assert server.shipper.poll() is None, server.shipper.said
            server.shipper.crash()
            server.ship()
    assert assert_each_counted_once(rig, server).summary().skipped["duplicate"] > 0


def test_a_log_is_shipped_again_after_it_has_grown_and_been_rotated(rig):
    server = Server(rig, 0)
    wait_until_shipped(rig, server)
    server.shipper.stop()
    server.write(120)
    rig.run("ship", server.log.rename(f"{server.log}.1"))
    assert assert_each_counted_once(rig, server).summary().skipped["duplicate"] > 120

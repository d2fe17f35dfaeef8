"""Workers die, freeze, come and go while events flow."""

import signal

import pytest

from pagecast.events import Event, Events, Kind
from pagecast.ingest.formats.native import to_json
from tests.cluster.traffic import START, simulated, thirds, undisturbed

pytestmark = pytest.mark.faults


@pytest.mark.parametrize("stage", ["route", "track", "forecast"])
def test_kill_9(rig, stage):
    first, second, third = thirds(simulated())
    others = ",".join({"route", "track", "forecast"} - {stage})
    rig.start("--stages", others)
    for values in first, second:
        victim = rig.start("--stages", stage)
        rig.wait(lambda victim=victim: rig.holdings(victim))
        with rig.trickling(values):
            rig.wait_for_work(victim, stage)
            victim.crash()
    rig.start("--stages", stage)
    rig.send(third)
    rig.assert_as_undisturbed()


def test_kill_9_within_a_backlog_of_many_sites(rig):
    sites = [f"site{n}.example" for n in range(250)]
    views = [Event(START + 10 * n, site=s, visitor="a", page="/") for n in range(20) for s in sites]
    ends = [Event(START + 300, Kind.TRAFFIC, 0, site) for site in sites] * 2
    values = to_json(Events.of(views + ends))
    rig.configure(cluster={"partitions": 1, "forecasters": 1})
    rig.send(values)
    rig.start("--stages", "route,track")
    rig.wait_until_read()
    victim = rig.start("--stages", "forecast")
    rig.wait(lambda: rig.heads()["forecast:0"].commits > 10)
    victim.crash()
    rig.start("--stages", "forecast")
    records, _ = undisturbed(values)
    assert {record["site"] for record in records.values()} == set(sites)
    rig.assert_records(records)


def test_frozen_past_its_timeout_and_resumed(rig):
    first, second, third = thirds(simulated())
    sleeper = rig.start()
    everything = rig.wait(lambda: len(held := rig.holdings(sleeper)) == 8 and held)
    with rig.trickling(first):
        rig.wait_for_work(sleeper, "forecast")
        sleeper.send_signal(signal.SIGSTOP)
    successor = rig.start()
    rig.wait(lambda: rig.holdings(successor) == everything)
    rig.wait_until_read()
    with rig.trickling(second):
        rig.wait_for_work(successor, "forecast")
        sleeper.send_signal(signal.SIGCONT)
    rig.wait_until_read()
    successor.crash()  # the sleeper gets back tasks that it may still have in memory
    rig.send(third)
    rig.assert_as_undisturbed()


def test_joining_and_leaving(rig):
    first, second, third = thirds(simulated())
    founder = rig.start()
    with rig.trickling(first):
        rig.wait_for_work(founder, "track")
        newcomer = rig.start()
        rig.wait(lambda: len(rig.holdings(newcomer)) == len(rig.holdings(founder)) == 4)
    with rig.trickling(second):
        rig.wait_for_work(newcomer, "track")
        founder.stop()
    rig.send(third)
    rig.assert_as_undisturbed()

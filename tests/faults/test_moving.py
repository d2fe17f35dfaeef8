"""State is moved: laid out anew, to other input, and between the two modes."""

import json

import pytest

from pagecast.cluster.places import Cluster
from tests.cluster import traffic
from tests.cluster.traffic import simulated, thirds

pytestmark = pytest.mark.faults


def test_more_trackers_with_envelopes_under_way(rig, tmp_path):
    first, second, third = thirds(simulated())
    worker = rig.start("--stages", "route,track")
    rig.send(first)
    rig.wait_until_read()
    worker.stop()
    worker = rig.start("--stages", "route")
    rig.send(second)
    rig.wait_until_read()
    worker.crash()

    rig.configure(cluster={"trackers": 3, "forecasters": 1})
    assert "pagecast state export" in rig.start().last_words()
    rig.run("state", "export", tmp_path / "state")
    assert "--replace" in rig.run("state", "import", tmp_path / "state", status=1).stderr
    rig.run("state", "import", tmp_path / "state", "--replace")
    rig.start()
    rig.send(third)
    rig.assert_as_undisturbed()


def test_a_template_needs_a_restart_and_merged_hosts_an_import(rig, tmp_path):
    first, second, third = thirds(simulated())
    worker = rig.start()
    rig.send(first)
    rig.wait_until_read()
    worker.stop()

    rig.configure(input={'sites."*.example.*"': "all"})
    assert "input.sites now counts" in rig.start().last_words()
    rig.run("state", "export", tmp_path / "state")
    rig.run("state", "import", tmp_path / "state", "--replace")
    rig.configure(input={"templates": ["/{section}/story-{id}"]})
    rig.start()
    rig.send(second + third)
    rig.close_streams()
    rig.wait(lambda: f"visits:all:{traffic.END}:60" in rig.records())

    archive = Cluster(rig.settings).export()
    assert archive.summary().views == traffic.expected()[1].views
    (site,) = archive.forecaster.requests.values()
    assert sum(site.history.totals.values()) == archive.summary().views
    assert [page for page in site.stats.pages.names if "story" in page] == ["/{section}/story-{id}"]


def test_backfill_hands_over_to_a_topic_that_overlaps(rig, tmp_path):
    values = simulated()
    times = [json.loads(value)["time"] for value in values]
    cut = times.index(times[len(values) // 2])
    (tmp_path / "old.jsonl").write_bytes(b"\n".join(values[:cut]))
    rig.run("state", "build", tmp_path / "old.jsonl", "--out", tmp_path / "built")
    rig.run("state", "import", tmp_path / "built", "--state", tmp_path / "embedded")
    rig.run("state", "export", tmp_path / "moved", "--state", tmp_path / "embedded")
    rig.run("state", "import", tmp_path / "moved")
    rig.send(values[cut - 500 :])
    rig.close_streams()
    rig.start()

    records, summary = traffic.expected()
    learned, _ = traffic.undisturbed(values[:cut])
    rig.assert_records({name: record for name, record in records.items() if name not in learned})
    found = Cluster(rig.settings).export().summary()
    assert traffic.counts(found) == traffic.counts(summary)
    assert found.skipped == {"already_counted": 500}


def test_another_topic_is_refused_and_reset_starts_again(rig):
    worker = rig.start()
    rig.send(simulated()[:100])
    rig.wait_until_read()
    worker.stop()
    rig.configure(cluster={"input_topic": f"{rig.cluster.name}.other"})
    assert "is not the topic" in rig.start().last_words()
    rig.run("state", "reset", "--yes")
    rig.start()
    rig.send(simulated())
    rig.assert_as_undisturbed()

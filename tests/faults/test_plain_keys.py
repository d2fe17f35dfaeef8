"""The plain keys follow the state through a worker's death, an import and a reset."""

import pytest

from tests.cluster.traffic import END, simulated, thirds

pytestmark = pytest.mark.faults


def test_they_follow_the_state(rig, tmp_path):
    first, second, third = thirds(simulated())
    rig.configure(forecast={"max_pages": 100})
    worker = rig.start()
    rig.send(first)
    rig.wait(rig.plain_keys)
    rig.wait_until_read()
    rig.run("state", "export", tmp_path / "early")
    with rig.trickling(second):
        rig.wait_for_work(worker, "forecast")
        worker.crash()
    worker = rig.start()
    rig.send(third)
    rig.close_streams(END + 45)
    rig.wait_until_read()
    rig.assert_plain_keys()

    rig.run("state", "import", tmp_path / "early", "--replace")
    assert worker.last_words()
    assert rig.plain_keys() == {}
    worker = rig.start()
    rig.wait_until_read()
    rig.assert_plain_keys()

    worker.stop()
    rig.run("state", "reset", "--yes")
    assert rig.plain_keys() == {}

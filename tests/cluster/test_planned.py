"""A planned event that is posted to one worker, and forecast by another."""

import json
import signal
import time

from pagecast.records.base import moment
from tests.cluster.traffic import SITES
from tests.embedded.process import fetch
from tests.services.server import free_ports
from tests.web.helper import AUTH, TOKEN


def test_a_posted_event_and_a_reloaded_capacity_reach_the_forecaster(rig):
    rig.configure(web={"token": TOKEN})
    (port,), start = free_ports(1), int(time.time()) // 3600 * 3600 - 6 * 3600
    router = rig.start("--stages", "route", "--port", str(port))
    forecaster = rig.start("--stages", "track,forecast")
    rig.wait(lambda: "dashboard at" in router.said)
    launch = {"kind": "launch", "time": moment(start + 5400).isoformat(), "factor": 1.5}
    assert fetch(port, "/v1/planned", json.dumps(launch).encode(), AUTH)
    rig.configure(alerts={"traffic.capacity": 250})
    forecaster.send_signal(signal.SIGHUP)
    rig.wait(lambda: "Reloaded" in forecaster.said)

    count = {"type": "traffic", "site": SITES[0], "count": 200}
    times = range(start, start + 5400, 60)
    rig.send([json.dumps(count | {"time": at}) for at in times], partition=0)
    rig.close_streams(start + 5490)

    alert, *_ = rig.wait(lambda: [one for one in rig.records().values() if one["type"] == "alert"])
    assert (alert["subject"], alert["phase"], alert["threshold"]) == ("traffic", "predicted", 1250)

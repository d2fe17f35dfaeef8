"""The live demo, under a stopwatch that the test moves."""

from functools import partial
from types import SimpleNamespace

from playwright.sync_api import expect

from pagecast.agents.embedded import POLL_S
from pagecast.demo import live
from pagecast.engine.messages import Arrival
from pagecast.settings import Settings
from tests.web.helper import START, SURGE_PAGE, HandHost, serving

READING_S = 10


def test_its_predicted_phase_lasts_long_enough_to_read(tab, monkeypatch):
    stopwatch = SimpleNamespace(s=0.0, monotonic=lambda: stopwatch.s)
    monkeypatch.setattr(live, "time", stopwatch)
    host, simulation = HandHost(Settings(forecast={"emit": ["alert"]})), live.Simulation(0, START)
    simulation.speed = partial(live.speed, host)

    def run_until(phase):
        """Returns the stopwatch's time."""
        while True:
            (batch, caught_up), host.clock = simulation.poll(), simulation.now()
            arrival = Arrival(batch, host.clock, caught_up)
            if fired := host.pipeline.handle(arrival, host.settings):
                assert [alert.page for alert in fired] == [SURGE_PAGE]
            stream = host.pipeline.forecaster.requests.get("default")
            if stream and any(alert.phase == phase for alert in stream.alerts.firing):
                host.publish()
                return stopwatch.s
            stopwatch.s += POLL_S
            assert stopwatch.s < 120

    predicted_at = run_until("predicted")
    with serving(host) as client:
        tab.goto(client.url)
        expect(tab.locator("#firing .stage")).to_have_text("Predicted")
        expect(tab.locator("#firing")).to_contain_text("social.example")
        expect(tab.locator("#week")).to_contain_text("Up to")
    assert run_until("under_way") - predicted_at >= READING_S

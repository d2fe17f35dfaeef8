"""What a running process says of its input."""

import logging

from pagecast.agents.advice import REPEAT_S, Watchdog, describe_lines
from pagecast.engine.messages import Stream
from pagecast.engine.stages.router import Router
from pagecast.engine.stages.tracker import Tracker
from pagecast.engine.time.watermark import Watermark
from pagecast.events import Lines

NOW = 1_773_144_000


def router(source, read, late):
    return Router(b"key", source, lines=Lines(read, {"late": late}))


def test_views_of_an_open_minute_are_reported(caplog):
    with caplog.at_level(logging.INFO):
        describe_lines(Lines(5, {"asset": 2}))
    assert caplog.messages == ["5 lines so far: 3 accepted. Skipped: 2 asset."]


def test_late_lines_are_reported_but_not_those_of_a_unit_before_it_came(caplog):
    watchdog = Watchdog()
    watchdog.check([router(0, 100, 0)], [], NOW)
    watchdog.check([router(0, 150, 7), router(1, 900, 500)], [], NOW + 1)
    assert not caplog.messages
    for later_s in REPEAT_S, 2 * REPEAT_S:
        watchdog.check([router(1, 1000, 502)], [], NOW + later_s)
    (message,) = caplog.messages
    assert message.startswith("9 lines were late")


def test_input_from_the_future_is_reported_at_once_and_then_seldom(caplog):
    ahead = Watermark("requests", latest=NOW + 7200)
    watchdog, tracker = Watchdog(), Tracker(frontiers={Stream("default", "requests"): ahead})
    watchdog.check([], [], NOW - 1)
    for later_s in 0, 1, REPEAT_S:
        watchdog.check([], [tracker], NOW + later_s)
    assert [message.split()[3] for message in caplog.messages] == ["120", "110"]

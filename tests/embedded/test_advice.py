"""What a running process says of its input."""

import logging

from pagecast.agents.advice import REPEAT_S, REVIEW_S, Watchdog, describe_lines, describe_times
from pagecast.events import Event, Kind, Lines
from pagecast.settings import Settings
from tests.engine.drive import NOON, Cluster, replay, view

DAY_S = 86_400
NOTHING = Settings(forecast={"emit": []})


def test_views_of_an_open_minute_are_reported(caplog):
    with caplog.at_level(logging.INFO):
        describe_lines(Lines(5, {"asset": 2}))
    assert caplog.messages == ["5 lines so far: 3 accepted. Skipped: 2 asset."]


def watched(events_at, until_s, started_s=0):
    """Give a cluster each second's events, under a watchdog that starts at `started_s`."""
    cluster, watchdog = Cluster(1, 1, NOTHING), Watchdog(NOON + started_s)
    for second in range(0, until_s, 5):
        cluster.arrive(0, events_at(second), NOON + second, caught_up=True)
        if second >= started_s:
            watchdog.check(cluster.routers, cluster.trackers, NOON + second)


def test_skipped_lines_are_reported_at_once_and_then_seldom(caplog):
    def events(second):
        return [view(second), view(second), view(second - 2 * DAY_S, source="web2#1")]

    watched(events, REVIEW_S + 5)
    (message,) = caplog.messages
    assert message.startswith("web2: 1 lines skipped as late: they are over a day older")
    caplog.clear()
    watched(events, REPEAT_S + 60)
    assert [message.split()[1] for message in caplog.messages if "skipped" in message] == [
        "1",
        "121",
    ]


def test_what_was_skipped_before_the_start_is_not_reported(caplog):
    watched(lambda second: [view(second + 900 * (second == 10))], 120, started_s=30)
    assert not caplog.messages


def test_an_upload_that_only_the_tracker_finds_too_late_is_reported(caplog):
    def events(second):
        old = {0: 3 * DAY_S, 120: 2 * DAY_S}.get(second)
        return [Event(NOON - old, Kind.UPLOAD, source="cms")] if old else []

    watched(events, 150)
    (message,) = caplog.messages
    assert message.startswith("cms: 1 lines skipped as late")


def test_a_name_from_the_input_cannot_forge_a_line_of_the_log(caplog):
    watched(lambda second: [view(second + DAY_S, source="a\nERROR b")], 5)
    assert caplog.messages[0].startswith(r"'a\nERROR b': 1 lines skipped as wrong_clock")


def test_a_replay_of_joined_logs_says_what_was_out_of_order(caplog):
    day = [view(second, source="all.log#1") for second in range(0, 3600, 5)]
    _, pipeline = replay([*day, view(-2 * DAY_S, source="all.log#1"), *day], NOTHING)
    describe_times(pipeline.router, pipeline.tracker)
    lost, amended = caplog.messages
    assert lost.startswith("all.log: 1 lines skipped as late")
    assert amended.startswith("708 events came after their minutes had closed")

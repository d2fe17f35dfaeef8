"""Followed files under a simulated wall clock: a CDN's deliveries, and a log without zones."""

import gzip
import os
from contextlib import closing
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from pagecast.agents.advice import Watchdog
from pagecast.engine.messages import Arrival
from pagecast.engine.pipeline import Pipeline
from pagecast.ingest.files.follow import Follower
from pagecast.ingest.files.names import series_name
from pagecast.settings import Settings
from tests.ingest.lines import line

NOON = 1_773_144_000
FORECAST = {"emit": [], "learn_next_page": False}


def lines(times, zone=UTC):
    """In JSON, with times that name no zone."""
    line = (
        '{{"time":"{:%Y-%m-%d %H:%M:%S}","remote_addr":"203.0.113.{}","uri":"/a","status":200}}\n'
    )
    return "".join(line.format(datetime.fromtimestamp(t, zone), t % 200) for t in times).encode()


def drain(follower, pipeline, settings, now):
    caught_up = False
    while not caught_up:
        batch, caught_up = follower.poll()
        pipeline.handle(Arrival(batch, now, caught_up), settings)


@pytest.mark.parametrize(
    ("file_s", "at_once"), [(300, 600), (60, 40)], ids=["two days at the start", "one by one"]
)
def test_600_files_of_a_cdn_in_any_order(tmp_path, file_s, at_once):
    settings, pipeline, now = Settings(forecast=FORECAST), Pipeline(), NOON + 30 * 86_400
    order = np.random.default_rng(0).permutation(600).tolist()
    with closing(Follower([tmp_path], None, None, settings)) as follower:
        for turn, number in enumerate(order, 1):
            times = range(NOON + number * file_s, NOON + (number + 1) * file_s, file_s // 6)
            path = tmp_path / f"E2ABC.2026-03-10.a{turn:03x}.gz"
            path.write_bytes(gzip.compress(lines(times)))
            os.utime(path, (NOON + turn, NOON + turn))
            if turn % at_once == 0:
                drain(follower, pipeline, settings, now + turn)
        for later_s in 700, 800:
            drain(follower, pipeline, settings, now + later_s)
    assert (pipeline.summary().views, pipeline.summary().skipped) == (3600, {})
    history = pipeline.forecaster.requests["default"].traffic.history
    assert np.nansum(history.counts(NOON, history.end)) == 3600
    assert list(pipeline.router.sources.known) == [f"{tmp_path}/*"]


def test_a_log_without_zones_recovers_once_the_zone_is_set(tmp_path, caplog):
    log, tokyo, pipeline, positions = tmp_path / "access.log", "Asia/Tokyo", Pipeline(), None
    log.write_bytes(lines(range(NOON - 12 * 3600, NOON, 60), ZoneInfo(tokyo)))
    for started, zone in (NOON, None), (NOON + 600, tokyo):
        settings, watchdog = Settings(forecast=FORECAST, timezone=zone), Watchdog(started)
        before = pipeline.summary()
        with closing(Follower([log], None, None, settings, positions)) as follower:
            for now in range(started, started + 600, 5):
                with log.open("ab") as file:
                    file.write(lines([now], ZoneInfo(tokyo)))
                drain(follower, pipeline, settings, now)
                watchdog.check([pipeline.router], [pipeline.tracker], now)
                if now == NOON + 55:
                    assert all(
                        m.startswith(f"{log}: ") and "--timezone" in m for m in caplog.messages
                    )
                    assert any("540 minutes ahead" in message for message in caplog.messages)
            positions = follower.positions
        site = pipeline.forecaster.requests["default"]
        assert now - site.time < 15  # forecasts are current, even before the zone is set
    assert pipeline.summary().skipped == before.skipped
    assert [site.history.counts[NOON + 60 * minute] for minute in range(10, 19)] == [12] * 9


@pytest.mark.parametrize(
    ("file", "source"),
    [
        ("/logs/web1.log", "/logs/web1.log"),
        ("/logs/web1.log.2.gz", "/logs/web1.log"),
        ("/logs/web1.log-20260310", "/logs/web1.log"),
        ("/cdn/E2ABC.2026-03-10-12.a1b2.gz", "/cdn/*"),
        ("/iis/u_ex260310.log", "/iis/*"),
    ],
)
def test_a_log_and_its_rotations_are_one_source(file, source):
    assert series_name(file) == source


def test_a_page_prefetched_before_a_restart_counts_when_it_is_opened_after(tmp_path):
    log, pipeline, positions = tmp_path / "access.log", Pipeline(), None
    settings = Settings(forecast=FORECAST)
    image = line("/b.png", 20).replace('"-"', '"https://example.org/b"')
    for now, text in (10, line("/a") + line("/b?_rsc=1x", 1)), (200, image + line("/c", 190) * 2):
        with log.open("a") as file:
            file.write(text)
        with closing(Follower([log], None, None, settings, positions)) as follower:
            drain(follower, pipeline, settings, NOON + now)
            positions = follower.positions
    assert pipeline.summary().views == 2  # /a and /b; the minute of /c is still open

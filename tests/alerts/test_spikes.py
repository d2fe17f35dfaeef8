"""What a spike is, for records and alerts alike, on simulated counts."""

import numpy as np
import pytest

from pagecast.events import Event, Kind
from pagecast.records import Alert
from pagecast.settings import Settings
from tests.alerts.driving import DAY, HOUR, MONDAY, WEEK, changes, daily, minute, once, watch
from tests.engine.drive import by_id, replay

ALL = ("alert", "traffic", "traffic_revision")


def test_a_burst_fires_within_two_minutes_with_the_numbers_of_that_minutes_record():
    rates, begins = daily(4.6), 4 * DAY + 12 * HOUR + 1
    rates[begins : begins + 20] *= 8
    records = watch(rates, begins - 30, emit=ALL)
    firing, resolved = (one for one in records if isinstance(one, Alert))
    (record,) = (one for one in records if one.time == firing.time and one is not firing)
    step = record.steps[0]
    assert minute(firing.time) - begins <= 2
    assert (firing.forecast, firing.low, firing.high) == (step.mean, step.low, step.high)
    assert firing.threshold == record.spike_threshold
    assert firing.usual == resolved.usual == pytest.approx(5 * 600, rel=0.1)
    assert resolved.peak == pytest.approx(5 * 8 * 600, rel=0.05)


def test_a_surge_on_every_other_day_does_not_hide_the_next():
    rates = daily(10.8)
    for day in range(2, 11, 2):
        rates[day * DAY + 14 * HOUR :][: 2 * HOUR] *= 5
    records = watch(rates, 10 * DAY + 12 * HOUR)
    assert changes(records) == once("traffic")
    assert records[0].threshold < 2.2 * 5 * 600
    assert records[0].usual <= 1.05 * 5 * 600


def test_a_long_spike_on_the_first_day_stays_one_alert():
    rates = np.full(500, 200)
    rates[200:400] = 2000
    records = watch(rates, 150)
    assert changes(records) == once("traffic")
    assert minute(records[1].time) > 400


def test_a_spike_on_the_first_morning_ends_although_the_day_goes_on_rising():
    rates = daily(0.5)
    rates[5 * HOUR :][:20] *= 8
    records = watch(rates, 4 * HOUR)
    assert changes(records) == once("traffic")
    assert minute(records[1].time) < 6 * HOUR


def test_a_weekly_peak_is_usual_on_its_day_and_a_spike_on_another():
    rates = daily(31.5)
    for week in range(5):
        rates[week * WEEK + DAY + 9 * HOUR :][:45] *= 6
    tuesday = 4 * WEEK + DAY
    rates[tuesday + 2 * DAY + 9 * HOUR :][:45] *= 6
    records = watch(rates, tuesday)
    assert changes(records) == once("traffic")
    assert 0 <= minute(records[0].time) - (tuesday + 2 * DAY + 9 * HOUR) <= 2


def test_an_office_week_raises_no_alert():
    hours = np.arange(8 * DAY) // HOUR
    rates = np.where((hours // 24 % 7 < 5) & (hours % 24 >= 9) & (hours % 24 < 17), 900, 30)
    assert watch(rates, 4 * DAY) == []


def test_a_site_that_has_grown_for_good_is_soon_usual_again():
    rates = daily(9.7)
    rates[7 * DAY :] *= 3
    assert watch(rates, 9 * DAY + 6 * HOUR) == []


def test_a_capacity_is_foreseen_days_ahead_with_the_outlooks_peak():
    rates = daily(26.05)
    rates[np.arange(len(rates)) // DAY % 7 >= 5] /= 3
    saturday, emit = 26 * DAY, ("alert", "traffic_outlook")
    outlook, firing = watch(rates, saturday, emit=emit, traffic={"capacity": 550})
    assert (firing.subject, firing.phase, firing.threshold) == ("capacity", "predicted", 550)
    assert 8 <= (minute(firing.expected_at) - saturday - 2 * DAY) / HOUR <= 9
    assert firing.high == outlook.steps[(minute(firing.expected_at) - saturday) // HOUR - 1].peak
    assert watch(rates, saturday, traffic={"capacity": 900}) == []


def uploads(counts, size=100_000, **settings):
    events = [
        Event(MONDAY + 3600 * hour + 600 * part, Kind.UPLOAD, count // 6)
        for hour, count in enumerate(counts)
        for part in range(6)
    ]
    return replay(events, Settings(forecast={"emit": ["alert"]}, **settings), size)[0]


@pytest.mark.parametrize(
    "given", [{"series": {"spike_above": 250}}, {"alerts": {"uploads": {"capacity": 250}}}]
)
def test_a_run_of_hours_above_the_users_threshold_is_one_predicted_alert(given):
    counts = ([120] * 9 + [300] * 4 + [120] * 11) * 6
    firing, resolved = (a for a in uploads(counts, **given) if minute(a.since) >= 5 * DAY)
    assert (firing.phase, firing.threshold) == ("predicted", 250)
    assert minute(firing.time) == 5 * DAY + 9 * HOUR
    assert (resolved.phase, resolved.peak) == ("under_way", 300)
    assert minute(resolved.time) == 5 * DAY + 14 * HOUR


def test_upload_alerts_do_not_depend_on_the_size_of_batches():
    counts = [60] * 60 + [600, 60, 60, 60, 126, 60, 60, 60]
    found = uploads(counts)
    assert changes(found) == 2 * once("uploads")
    assert by_id(found) == by_id(uploads(counts, size=1))

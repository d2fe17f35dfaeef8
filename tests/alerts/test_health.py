"""The `drop` and `errors` alerts, on simulated counts."""

import numpy as np
import pytest

from pagecast.alerts.wording import detail, headline
from tests.alerts.driving import DAY, HOUR, changes, daily, minute, once, watch

NOON = 3 * DAY + 12 * HOUR


def dropped(peak, minutes=40):
    rates = daily(3.6, peak)
    rates[NOON : NOON + minutes] /= 10
    return rates


@pytest.mark.parametrize(("peak", "within"), [(30, 12), (6000, 3)])
def test_a_drop_of_nine_tenths_is_one_alert(peak, within):
    firing, resolved = records = watch(dropped(peak), NOON - HOUR)
    assert changes(records) == once("drop")
    assert 0 < minute(firing.time) - NOON <= within
    assert firing.usual == pytest.approx(5 * peak, rel=0.2)
    assert headline(firing) == "shop: traffic has dropped"
    assert 40 < minute(resolved.time) - NOON <= 55


def test_a_drop_that_comes_every_day_is_none():
    rates = dropped(6000)
    for day in 1, 2, 3:
        rates[NOON - day * DAY :][:40] /= 10
    assert watch(rates, NOON - HOUR) == []


def test_a_silent_source_is_no_drop():
    assert watch(dropped(6000), NOON - HOUR, incomplete=range(NOON, NOON + 40)) == []


def test_drops_can_be_turned_off():
    assert watch(dropped(6000), NOON - HOUR, drop={"share": 0}) == []


def failing(usual, share, minutes):
    shares = np.full(300, float(usual))
    shares[200 : 200 + minutes] = share
    return watch(np.full(300, 50), 150, shares)


@pytest.mark.parametrize(("usual", "share"), [(0, 1), (0.002, 0.3), (0.2, 1)])
def test_errors_are_one_alert_for_as_long_as_they_last(usual, share):
    firing, resolved = records = failing(usual, share, 45)
    assert changes(records) == once("errors")
    assert minute(firing.time) == 203
    assert 245 < minute(resolved.time) <= 252
    assert resolved.peak == pytest.approx(250 * share, rel=0.4)
    assert "server errors in 5 min" in detail(firing)


@pytest.mark.parametrize(("usual", "share", "minutes"), [(0, 1, 2), (0.1, 0.1, 45), (0, 0.005, 45)])
def test_errors_that_are_brief_or_usual_or_few_raise_no_alert(usual, share, minutes):
    assert failing(usual, share, minutes) == []

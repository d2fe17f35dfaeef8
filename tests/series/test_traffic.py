"""The traffic forecast, on simulated counts by the minute."""

import msgspec
import numpy as np
import pytest

from pagecast.engine.messages import Counts
from pagecast.engine.outputs.series import Series
from pagecast.records import from_json, to_json_lines
from pagecast.settings import Settings
from pagecast_models.core.calendar import Calendar
from pagecast_models.series.traffic.features import Features
from pagecast_models.series.traffic.model import TrafficModel
from pagecast_models.series.traffic.read_ahead import ReadAhead
from pagecast_models.series.traffic.schedule import batch_ends, is_worth_learning
from pagecast_models.stats.series import GAP, SeriesHistory
from tests.series.driving import DAY, HOUR, MONDAY, advance, poisson, wave

DEFAULTS = Settings()
ALL = Settings(forecast={"emit": {"traffic", "traffic_revision", "traffic_outlook"}})
NONE = Settings(forecast={"emit": {"visits"}})


def clumped(rates, seed=0):
    """Counts with three times Poisson's variance."""
    return np.random.default_rng(seed).negative_binomial(np.asarray(rates) / 2, 1 / 3)


def rows(minutes, start=MONDAY):
    return {start + 60 * i: count for i, count in enumerate(np.asarray(minutes).tolist())}


def feed(series, minutes, settings=NONE):
    start = series.history.end or MONDAY
    return advance(series, rows(minutes, start), start + 60 * len(minutes), settings)


def having_seen(minutes):
    feed(series := Series("traffic"), minutes)
    return series


def test_each_minute_has_one_forecast_and_each_hour_an_outlook():
    records = feed(Series("traffic"), poisson([50] * 130), ALL)
    assert [from_json(line) for line in to_json_lines(records).splitlines()] == records
    assert len({record.id for record in records}) == len(records)
    minutes = {
        kind: [(r.time.timestamp() - MONDAY) / 60 for r in records if r.type == kind]
        for kind in ALL.forecast.emit
    }
    assert minutes["traffic"] == list(range(5, 131, 5))
    assert minutes["traffic_revision"] == [minute for minute in range(1, 131) if minute % 5]
    assert minutes["traffic_outlook"] == [60, 120]
    for record in records:
        hourly = record.type == "traffic_outlook"
        assert (record.step_s, len(record.steps)) == ((3600, 168) if hourly else (300, 24))
        assert all(step.low - 0.5 <= step.median <= step.high + 0.5 for step in record.steps)
        assert all((step.peak is not msgspec.UNSET) == hourly for step in record.steps)


def test_by_default_only_traffic_is_written_and_unread_forecasts_are_not_made():
    assert {record.type for record in feed(Series("traffic"), [9] * 70, DEFAULTS)} == {"traffic"}
    assert having_seen([9] * 70).model is None


def test_reading_ahead_saves_work_and_neither_changes_a_forecast_nor_sees_the_future(monkeypatch):
    calls, features = [], Features.of
    monkeypatch.setattr(Features, "of", lambda *args: calls.append(1) or features(*args))
    minutes = clumped(wave(2, per_day=1440))[:1800]
    minutes[1700:] *= 6
    found, work = [], []
    for shown in (None, minutes[1620:], np.where(np.arange(180) < 100, minutes[1620:], 7)):
        series, calls[:] = having_seen(minutes[:1620]), []
        if shown is not None:
            series.expect(Counts({"requests": rows(shown, series.history.end)}), MONDAY + 30 * HOUR)
        found.append(feed(series, minutes[1620:], ALL))
        work.append(len(calls))
    assert found[0] == found[1] == found[2]
    assert work[1] < work[0] / 4


@pytest.mark.parametrize("size", [3, 20])
@pytest.mark.parametrize(
    "shape",
    [lambda t: 1 / (1 + np.exp((8 - t) / 2)), lambda t: 1 + 0 * t, lambda t: 0.5 ** (t / 8)],
    ids=["s-curve", "step", "decaying burst"],
)
def test_the_range_holds_through_the_first_surge_that_a_site_has(shape, size):
    series = having_seen(clumped([300] * 12 * 60))
    calm = series.forecast(DEFAULTS)
    surge = clumped(300 * (1 + size * shape(np.arange(25))), seed=1)
    held = []
    for minute in range(1, 21):
        feed(series, surge[minute - 1 : minute])
        forecast = series.forecast(DEFAULTS)
        held.append(forecast.low[0] <= surge[minute : minute + 5].sum() <= forecast.high[0])
        if minute == 8:
            assert forecast.high[0] / forecast.low[0] > calm.high[0] / calm.low[0]
    assert np.mean(held[2:]) >= 0.8


@pytest.mark.parametrize("factor", [0.1, 8])
def test_a_new_plateau_is_followed(factor):
    series = having_seen(clumped([1000] * 12 * 60))
    for minutes in (12, 30, 60):
        feed(series, clumped([1000 * factor] * minutes, seed=minutes))
        assert series.forecast(DEFAULTS).median[0] == pytest.approx(5000 * factor, rel=0.25)


def test_a_surge_that_has_faded_is_not_forecast_to_come_back():
    series, time = having_seen(clumped([500] * 1440)), np.arange(90)
    rates = 500 + 4000 * np.minimum(time / 10, 1) * 0.5 ** (np.maximum(time - 20, 0) / 6)
    feed(series, clumped(rates[:45], seed=1))
    for minute in range(45, 85, 5):
        assert series.forecast(DEFAULTS).median[0] < 1.3 * rates[minute : minute + 5].sum()
        feed(series, clumped(rates[minute : minute + 5], seed=minute))


def test_a_daily_step_is_no_surge():
    rates = np.where(np.arange(4 * 1440) % 1440 // 60 // 8 == 1, 900, 30)  # from 08:00 to 16:00
    minutes, eight = clumped(rates), 3 * 1440 + 8 * 60
    series = having_seen(minutes[:eight])
    for minute in range(eight, eight + 10):
        feed(series, minutes[minute : minute + 1])
        assert series.forecast(DEFAULTS).mean[0] == pytest.approx(4500, rel=0.3)


def test_a_weekly_peak_is_forecast_on_its_weekday_only():
    rates = wave(38, 200, per_day=1440)
    for week in range(6):
        rates[(7 * week + 1) * 1440 + 9 * 60 :][:60] *= 4  # Tuesdays at 09:00
    minutes, series = clumped(rates), Series("traffic")
    for day in (35, 36):
        nine = day * 1440 + 9 * 60
        feed(series, minutes[((series.history.end or MONDAY) - MONDAY) // 60 : nine - 30])
        steps, week = series.forecast(DEFAULTS), series.week(DEFAULTS)
        assert steps.median[8] == pytest.approx(5 * rates[nine + 12], rel=0.25)
        assert steps.median[20] == pytest.approx(5 * rates[nine + 72], rel=0.25)
        assert week.median[1] == pytest.approx(rates[nine : nine + 60].sum(), rel=0.15)
    feed(series, minutes[nine - 30 : nine + 1])  # and once it has begun, it is no surge
    assert series.forecast(DEFAULTS).mean[0] == pytest.approx(5 * rates[nine + 3], rel=0.25)
    assert {DAY} <= set(series.model.periods_s)


def test_the_week_ahead_holds_and_takes_an_outage_for_a_gap():
    weekend = np.where(np.arange(24 * 1440) // 1440 % 7 < 5, 1, 0.5)
    drift = np.random.default_rng(0).lognormal(0, 0.08, 24 * 24).repeat(60)
    minutes = clumped(wave(24, per_day=1440) * weekend * drift)
    series = having_seen([*minutes[: 14 * 1440], *[0] * 30])
    advance(series, {}, MONDAY + 15 * DAY, NONE, in_outage=True)
    assert np.isnan(series.history.counts(MONDAY + 14 * DAY, MONDAY + 15 * DAY)).all()
    feed(series, minutes[15 * 1440 : 17 * 1440])
    week, hours = series.week(DEFAULTS), minutes[17 * 1440 :].reshape(168, 60)
    actual = hours.sum(1)
    assert np.abs(np.log(week.median / actual)).mean() < 0.1
    assert 0.85 <= np.mean((week.low <= actual) & (actual <= week.high)) <= 0.98
    assert np.mean(hours.max(1) <= week.peak) >= 0.9
    assert np.median(week.peak / hours.max(1)) < 1.4


def test_a_quiet_site_is_forecast_without_bias():
    random = np.random.default_rng(0)
    minutes = random.poisson(0.06, 4 * 1440) * random.integers(1, 15, 4 * 1440)
    series = having_seen(minutes[: 3 * 1440])
    steps = [record.steps[0] for record in feed(series, minutes[3 * 1440 :], DEFAULTS)]
    assert np.mean([step.mean for step in steps]) == pytest.approx(5 * minutes.mean(), rel=0.25)
    assert np.median([step.median for step in steps]) < 1


@pytest.mark.parametrize(("name", "days"), [("traffic", 2), ("uploads", 9)])
def test_a_model_rebuilt_from_the_history_is_ready_and_agrees(name, days):
    series, counts = Series(name), rows(poisson(wave(days, 3, per_day=1440)))
    for end in range(MONDAY + 6 * HOUR, MONDAY + days * DAY + 1, 6 * HOUR):
        advance(series, {t: counts[t] for t in range(end - 6 * HOUR, end, 60)}, end, NONE)
        lived = series.forecast(DEFAULTS)
    rebuilt = Series(name, series.history).forecast(DEFAULTS)
    assert rebuilt.ready
    assert rebuilt.mean == pytest.approx(lived.mean)


def test_chances_quantiles_and_the_rate_to_plan_for_agree_with_the_range():
    forecast = having_seen(clumped(np.linspace(200, 900, 600))).forecast(DEFAULTS)
    assert forecast.quantile(0.95) == pytest.approx(forecast.high, abs=0.5)
    assert forecast.chance_above(forecast.high) == pytest.approx(0.05, abs=0.005)
    assert forecast.chance_above(forecast.median) == pytest.approx(0.5, abs=0.02)
    assert forecast.rate_to_plan(600) == forecast.high[:3].max() / 300
    assert forecast.rate_to_plan(10**6) == forecast.high.max() / 300


@pytest.mark.parametrize("seed", range(3))
def test_a_forecast_is_the_same_whenever_the_model_was_read_before(seed):
    random = np.random.default_rng(seed)
    minutes = random.poisson(random.choice([0.5, 3, 80], 18).repeat(300))
    series = Series("traffic")
    for part in np.split(minutes, np.unique(random.integers(1, len(minutes), 12))):
        feed(series, part)
        series.model = series.model or TrafficModel()
        read = random.choice([series.model.forecast, series.model.usual, series.model.week])
        read(series.history, Calendar())
    lived, fresh = series.forecast(DEFAULTS), having_seen(minutes).forecast(DEFAULTS)
    assert np.array_equal(lived.quantiles, fresh.quantiles)
    untrained = TrafficModel()
    assert np.array_equal(untrained.usual(series.history, Calendar()), fresh.usual)
    assert untrained.centre.learned is None


def test_a_quiet_site_learns_less_often_than_a_busy_one():
    def batches(rate):
        return len(batch_ends(having_seen([rate] * 10 * 1440).history, MONDAY, MONDAY + 4 * DAY))

    assert [batches(1), batches(12), batches(100)] == [6, 6 * 4, 6 * 12]


@pytest.mark.parametrize("seed", range(3))
def test_reads_at_any_times_are_the_same_ahead_and_alone(seed):
    random = np.random.default_rng(seed)
    rates = wave(16, 300, per_day=1440) * random.choice([1, 1, 1, 5], 16 * 72).repeat(20)
    minutes, history, ahead = clumped(rates, seed), SeriesHistory(), ReadAhead()
    ahead.counts, ahead.until = rows(minutes), MONDAY + 16 * DAY
    minutes[random.integers(0, len(minutes), 200)] = GAP  # which reading ahead did not expect
    batched, alone = (TrafficModel(time=MONDAY + 15 * DAY) for _ in range(2))
    for at, (minute, count) in enumerate(rows(minutes).items()):
        history.add(minute, count)
        if at > len(minutes) - 200 and (at % 5 == 4 or random.random() < 0.3):
            one = batched.forecast(history, Calendar(), 2000, ahead)
            other = alone.forecast(history, Calendar(), 2000)
            np.testing.assert_equal(vars(one), vars(other))


@pytest.mark.parametrize(("every_minutes", "days_learned"), [(10, 10), (120, 2)])
def test_a_site_with_next_to_no_requests_learns_on_few_days(every_minutes, days_learned):
    history = having_seen(1 * (np.arange(20 * 1440) % every_minutes == 0)).history
    days = range(MONDAY + 10 * DAY, MONDAY + 20 * DAY, DAY)
    assert sum(is_worth_learning(history, MONDAY, day) for day in days) == days_learned

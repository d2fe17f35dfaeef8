from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from pydantic import ValidationError

from pagecast.engine.outputs.series import Series
from pagecast.settings import Settings
from tests.series.driving import (
    DAY,
    HOUR,
    MONDAY,
    ahead,
    at,
    made_at,
    office,
    poisson,
    rms,
    run,
    wave,
)

BERLIN = ZoneInfo("Europe/Berlin")


def test_weekends():
    records = run(office(35))
    assert min(step.low for record in records for step in record.steps) == 0
    assert min(step.mean for record in records for step in record.steps) >= 0
    saturday, monday = MONDAY + 26 * DAY + 12 * HOUR, MONDAY + 28 * DAY + 12 * HOUR
    for hours in (0, 12, 23):
        assert made_at(records, saturday - hours * HOUR).steps[hours].mean < 2
        noon = made_at(records, monday - hours * HOUR).steps[hours]
        assert noon.mean == pytest.approx(60, abs=3)
        assert noon.usual == pytest.approx(60, abs=3)
        assert noon.spike_probability < 0.05


def peak_hour(records, *day):
    return int(np.argmax([step.mean for step in made_at(records, at(*day)).steps]))


def peak_at_nine(start, days, zone):
    hours = [datetime.fromtimestamp(start + i * HOUR, zone).hour for i in range(24 * days)]
    return poisson(np.where(np.array(hours) == 9, 80, 5))


@pytest.mark.parametrize("timezone", [BERLIN, None])
def test_clock_change(timezone):
    start = at(2026, 10, 1)
    records = run(peak_at_nine(start, 36, BERLIN), start=start, timezone=timezone)
    assert peak_hour(records, 2026, 10, 23) == 7
    assert peak_hour(records, 2026, 10, 26) == 8
    assert peak_hour(records, 2026, 11, 3) == 8  # America's change is not followed
    if timezone:
        assert peak_hour(records, 2026, 10, 25) == 8  # forecast before the clocks go back


def test_a_site_on_utc_keeps_its_clock():
    start, series = at(2026, 10, 12), Series("uploads")
    records = run(peak_at_nine(start, 24, UTC), start=start, on=series)
    assert series.model.parts.zone is None
    assert peak_hour(records, 2026, 10, 26) == peak_hour(records, 2026, 11, 3) == 9


@pytest.mark.parametrize(("period", "high", "low"), [(4, 1.5, 0.02), (5, 20, 2), (36, 30, 2)])
def test_periods_are_found_and_used(period, high, low):
    rates = np.where(np.arange(max(24 * 21, 24 * period)) % period == 1, high, low)
    records = run(poisson(rates))
    assert records[-1].periods_s == (period * HOUR,)
    for step, share in ((0, 0.3), (23, 0.5)):  # of the error of a forecast blind to the period
        errors = ahead(records, step=step)[: -1 - step] - rates[1 + step :]
        assert rms(errors[-168:]) < share * rates.std()


def test_noise_has_no_period_and_an_office_has_two():
    assert run(poisson(np.full(24 * 22, 3)))[-1].periods_s == ()
    assert run(poisson(office(22, idle=2)))[-1].periods_s == (DAY, 7 * DAY)


def with_a_day_off():
    """19 June and 3 July 2026, Fridays off in the United States, are as quiet as weekends."""
    rates = office(33, idle=4)
    rates[18 * 24 : 19 * 24] = rates[-24:] = 4
    return poisson(rates), at(2026, 7, 3)


@pytest.mark.parametrize(
    "series", [{"holidays": [date(2026, 6, 19), date(2026, 7, 3)]}, {"country": "us"}]
)
def test_a_listed_holiday_is_forecast_as_a_day_of_rest(series):
    counts, midnight = with_a_day_off()
    assert made_at(run(counts, series=series), midnight).steps[12].mean < 10


def test_an_unlisted_holiday_is_noticed_in_its_first_hours():
    counts, midnight = with_a_day_off()
    records = run(counts)
    assert made_at(records, midnight).steps[12].mean > 40
    assert made_at(records, midnight + 12 * HOUR).steps[0].mean < 25


def test_an_unknown_country_is_refused():
    with pytest.raises(ValidationError, match="ISO 3166"):
        Settings(series={"country": "Atlantis"})


def test_a_lasting_change_of_level_becomes_usual():
    rates = wave(28) * np.where(np.arange(28 * 24) < 14 * 24, 1, 5)
    records = run(poisson(rates))[:-1]
    assert rms((ahead(records) / rates[1:] - 1)[16 * 24 :]) < 0.12
    assert rms((ahead(records, "usual") / rates[1:] - 1)[-48:]) < 0.25

"""What a Series does with time: batches, restarts, silences and live use."""

import subprocess
import sys

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as search
from hypothesis import strategies as st

from pagecast.engine.outputs.series import Series
from pagecast.engine.outputs.series_table import SERIES
from pagecast.settings import Settings
from pagecast.support.codec import decode, encode
from tests.series.driving import (
    DAY,
    HOUR,
    MONDAY,
    STEP_S,
    advance,
    ahead,
    at,
    by_minute,
    poisson,
    rms,
    run,
    wave,
)

DEFAULTS = Settings()


def assert_sound(records):
    for record in records:
        assert len(record.steps) == 24
        for step in record.steps:
            assert np.isfinite(list(msgspec.to_builtins(step).values())).all()
            assert 0 <= step.low <= step.high and step.mean >= 0 and step.usual >= 0
            assert 0 <= step.spike_probability <= 1
            parts = step.trend + step.season + step.remainder + step.spike
            assert abs(parts - step.mean) <= 1e-3 + 1e-9 * step.mean


def test_little_data():
    assert advance(Series("uploads"), {}, MONDAY, DEFAULTS) == []
    five, zeros = run([3, 0, 7, 1, 4]), run([0] * 200)
    assert_sound(five + zeros)
    assert [record.state for record in five] == ["learning"] * 5
    assert 1 < five[-1].steps[0].mean < 6
    assert zeros[-1].state == "ready"
    assert {(step.mean, step.high) for step in zeros[-1].steps} == {(0, 0)}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@search(max_examples=15, deadline=None, derandomize=True)
@given(
    st.sampled_from(list(STEP_S)),
    st.lists(
        st.tuples(st.sampled_from([0, 1, 50, 10**4, 10**9]), st.integers(1, 60)),
        min_size=1,
        max_size=7,
    ),
)
def test_no_series_makes_it_diverge(kind, stretches):
    counts = [count for count, steps in stretches for _ in range(steps)]
    records = run(counts, kind)
    assert_sound(records[::3])
    assert max(step.mean for record in records for step in record.steps) <= 6 * max(counts)


@pytest.mark.parametrize(("kind", "steps"), [("uploads", 260), ("traffic", 330)])
def test_neither_batches_nor_restarts_nor_emit_change_the_records(kind, steps):
    start, step_s = at(2026, 10, 17), STEP_S[kind]
    totals = poisson(wave(15, 30)[:steps])
    totals[100::37] *= 9
    counts, end = by_minute(totals, start, step_s), start + steps * step_s
    whole = advance(Series(kind), counts, end, DEFAULTS)

    series, pieces, quiet = Series(kind), [], Settings(forecast={"emit": {"visits"}})
    cuts = np.unique(np.random.default_rng(0).integers(1, steps * step_s // 60, 200)) * 60 + start
    for begin, until in zip([start, *cuts.tolist()], [*cuts.tolist(), end], strict=True):
        batch = {time: counts[time] for time in range(begin, until, 60) if time in counts}
        pieces += advance(series, batch, until, quiet if until < cuts[20] else DEFAULTS)
        series = decode(encode(series), Series)
    assert 0.8 * steps < len(pieces) < steps
    assert pieces == whole[-len(pieces) :]
    assert series.latest == whole[-1]


def test_a_partial_first_step_is_not_learned_as_a_whole_one():
    counts = dict.fromkeys(range(MONDAY + 3000, MONDAY + 3 * HOUR, 60), 2)
    records = advance(Series("uploads"), counts, MONDAY + 3 * HOUR, DEFAULTS)
    assert ahead(records) == pytest.approx([120] * 3, abs=1)


def test_updates_are_reported_and_never_forecast():
    counts, end = by_minute([10] * 5), MONDAY + 5 * HOUR
    plain = advance(Series("uploads"), counts, end, DEFAULTS)
    updated = advance(Series("uploads"), counts, end, DEFAULTS, updates={MONDAY + HOUR: 900})
    assert [record.updates for record in updated] == [0, 900, 0, 0, 0]
    assert [record.steps for record in updated] == [record.steps for record in plain]


def test_an_outage_is_stale_and_not_learned():
    series, rates = Series("traffic"), wave(3, per_day=288)
    before = run(poisson(rates[:500]), "traffic", on=series)
    back = MONDAY + 700 * 300
    during = advance(series, {}, back, DEFAULTS, in_outage=True)
    after = run(poisson(rates[700:]), "traffic", back, series)
    assert [{r.state for r in part} for part in (before[-1:], during, after)] == [
        {"ready"},
        {"stale"},
        {"ready"},
    ]
    assert rms(ahead(during) / rates[501:701] - 1) < 0.2
    assert rms(ahead(after)[:-1] / rates[701:] - 1) < 0.1


def test_traffic_is_sensible_in_its_first_hours():
    rates = wave(1, 400, per_day=288)[:72]
    records = run(poisson(rates), "traffic")
    assert rms(ahead(records)[:-1] / rates[1:] - 1) < 0.06


@pytest.mark.parametrize("kind", STEP_S)
def test_a_long_silence_makes_it_dormant_until_the_next_row(kind):
    series, step_s, later = Series(kind), STEP_S[kind], MONDAY + 9000 * DAY
    records = advance(series, {MONDAY: 5}, later, DEFAULTS)
    assert len(records) == SERIES[kind].dormant_after_s // step_s
    woken = run([20] * 30, kind, later, series)
    assert [record.time.timestamp() - later for record in woken[:2]] == [step_s, 2 * step_s]
    assert_sound(woken)
    assert 10 < woken[-1].steps[0].mean < 40


def revisions(series, start, minutes):
    records = []
    for i, count in enumerate(minutes):
        time = start + 60 * i
        records += advance(series, {time: count} if count else {}, time + 60, DEFAULTS, live=True)
    return [record for record in records if record.type == "uploads_revision"]


def test_the_open_hour_is_revised_as_uploads_arrive():
    series, now = Series("uploads"), MONDAY + 100 * HOUR
    totals = poisson(np.random.default_rng(0).gamma(8, 7.5, 100))
    history = run(totals, on=series, series={"spike_above": 120})
    assert {record.type for record in history} == {"uploads"}
    busy = revisions(series, now, [3] * 60)
    assert [record.so_far for record in busy] == list(range(3, 180, 3))
    assert all(record.step.low >= record.so_far for record in busy)
    assert 125 < busy[29].step.mean < 180
    assert busy[-1].step.mean == pytest.approx(180, abs=3)
    assert busy[-1].step.spike_probability == 1

    silent = revisions(series, now + HOUR, [0] * 60)
    assert [record.time.minute for record in silent] == list(range(5, 60, 5))
    assert silent[-1].step.mean < 8


def test_an_hourly_export_does_not_teach_that_uploads_come_on_the_hour():
    series, now = Series("uploads"), MONDAY + 100 * HOUR
    advance(series, dict.fromkeys(range(MONDAY, now, HOUR), 60), now, DEFAULTS)
    assert revisions(series, now, [1] * 10)[-1].step.mean == pytest.approx(60, abs=3)


def test_a_few_days_do_not_import_river():
    code = (
        "import sys, tests.series.driving as d; d.run([5, 90] * 70); print('river' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"

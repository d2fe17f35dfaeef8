import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pagecast_models.stats.series import GAP, SeriesHistory
from tests.series.driving import DAY, HOUR, MONDAY

STRETCHES = st.tuples(st.sampled_from([GAP, 0, 3, 10**9]), st.integers(1, 200))


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(STRETCHES, min_size=1, max_size=6), st.integers(0, 59), st.randoms())
def test_it_gives_back_what_it_was_given(stretches, first, random):
    history, minutes = SeriesHistory(), [GAP] * first + [1]
    history.add(MONDAY + 60 * first, 1)
    for count, length in stretches:
        history.fill(history.end + 60 * length, count)
        minutes += [count] * length
    late = random.randrange(len(minutes))
    history.amend(MONDAY + 60 * late, 5)
    minutes[late] = max(minutes[late], 0) + 5

    expected = np.array([GAP] * 60 + minutes + [GAP] * (120 - len(minutes) % 60), float)
    expected[expected == GAP] = np.nan
    span = MONDAY - HOUR, MONDAY - HOUR + 60 * len(expected)
    np.testing.assert_equal(history.counts(*span), expected)
    np.testing.assert_equal(history.counts(*span, 300), expected.reshape(-1, 5).sum(1))
    whole = np.isfinite(hours := expected.reshape(-1, 60).sum(1))
    np.testing.assert_equal(history.counts(*span, HOUR)[whole], hours[whole])


def test_an_hour_is_scaled_up_for_a_short_gap_and_lost_in_a_long_one():
    history = SeriesHistory()
    for hour, seen in enumerate((50, 20)):
        history.add(MONDAY + hour * HOUR, 2)
        history.fill(MONDAY + hour * HOUR + 60 * seen, 2)
    history.fill(MONDAY + 2 * HOUR, GAP)
    assert history.hours.tolist() == [120, GAP]


def test_the_history_is_bounded():
    history = SeriesHistory()
    history.add(MONDAY, 1)
    history.add(MONDAY + 10**5 * DAY, 1)
    assert (len(history.minutes), len(history.hours), history.open) == (30 * 1440, 182 * 24, [1])


def test_minutes_are_kept_narrow_and_a_late_count_widens_them():
    history = SeriesHistory()
    history.add(MONDAY, 100)
    history.fill(MONDAY + DAY, 100)
    assert history.minutes.nbytes == 1440
    history.amend(MONDAY + DAY - 60, 100)
    history.amend(MONDAY, 10**10)
    assert history.minutes[[0, 1, -1]].tolist() == [10**10 + 100, 100, 200]
    assert history.hours[[0, 1, -1]].tolist() == [10**10 + 6000, 6000, 6100]

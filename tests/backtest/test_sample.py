import numpy as np
import pytest

from pagecast.backtest.sample import STRIDES, WHOLE_VIEWS, Sample


def sample_of(views, block=1, **options):
    sample = Sample(block, **options)
    for count in views:
        is_due = sample.is_due()
        assert sample.offer(count) == (len(sample.taken) - 1 if is_due else None)
    return sample


@pytest.mark.parametrize("block", [1, 60])
@pytest.mark.parametrize("views", [[WHOLE_VIEWS // 200] * 200, [19] * 10_000])
def test_a_small_or_quiet_history_is_scored_whole(views, block):
    sample = sample_of(views, block)
    assert sample.weights().tolist() == [1] * len(views)
    assert (sample.share, sample.note()) == (1, [])


@pytest.mark.parametrize("block", [1, 60])
def test_the_weights_stand_for_every_minute(block):
    for minutes in np.random.default_rng(0).integers(1, 6000, 30):
        sample = sample_of([500] * minutes, block)
        assert sample.weights().sum() == pytest.approx(minutes)
        assert sample.weights().max() <= 1.5 * STRIDES[-1]


@pytest.mark.parametrize("block", [1, 60])
def test_a_sample_of_four_days_follows_their_rhythm_and_growth(block):
    day = np.arange(4 * 1440) / 1440
    views = (150 * (1 + 0.7 * np.cos(2 * np.pi * day)) * (1 + day / 4)).astype(int)
    sample = sample_of(views.tolist(), block, longest=17)
    assert sample.share < 0.12
    assert sample.weights() @ views[sample.taken] == pytest.approx(views.sum())
    mean_day = np.average(day[sample.taken], weights=sample.weights())
    assert mean_day == pytest.approx(2, abs=0.25)
    assert f"{sample.share:.0%} of the minutes" in sample.note()[0].text


def test_four_times_the_history_adds_about_as_many_minutes_again():
    short, long = (len(sample_of([50] * minutes).taken) for minutes in (10_000, 40_000))
    assert 1.5 < long / short < 2.5


def test_a_block_is_announced_in_time():
    sample = sample_of([5000] * 60 * 5, block=60)
    assert sample.next_at == 8 * 60
    assert sample.is_due(within=3 * 60) and not sample.is_due(within=3 * 60 - 1)

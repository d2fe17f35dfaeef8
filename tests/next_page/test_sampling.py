import numpy as np
import pytest

from pagecast.support.codec import encode
from pagecast_models.next_page import sampling
from pagecast_models.next_page.sampling import MAX_CLICKS, MAX_ENTRIES, TrainingBatch
from pagecast_models.stats.tally import window_of
from pagecast_models.stats.trails import Trails
from tests.next_page.helper import funnel, minutes_of, visits, wander


def sample(viewed):
    return sampling.sample(viewed, window_of(viewed.time))


@pytest.mark.parametrize("a_minute", [2, 3000])
@pytest.mark.parametrize("walk", [funnel, wander])
def test_the_sample_of_samples_is_the_sample(walk, a_minute):
    random = np.random.default_rng(1)
    for _, viewed, _ in minutes_of(visits(walk, 3, a_minute)):
        whole, part = sample(viewed), random.integers(0, 16, len(viewed))
        viewed.visitor = random.permutation(viewed.visitor)
        merged = Trails.concat([sample(viewed[part == p]) for p in random.permutation(16)])
        assert encode(sample(merged)) == encode(sample(whole)) == encode(whole)
        assert (whole.depth > 1).sum() <= MAX_CLICKS
        assert not whole.visitor.any()


def test_a_batch_stands_for_its_window():
    def walk(random):
        yield 0, "/" if random.random() < 0.5 else f"/{random.integers(2000)}"
        yield random.exponential(20), "/next"

    actual, estimated = np.zeros((2, 2))
    for end, viewed, _ in minutes_of(visits(walk, 12, 2000)):
        batch = TrainingBatch.of(viewed, end)
        assert len(batch.views) <= MAX_CLICKS + MAX_ENTRIES
        actual += np.bincount(viewed.depth > 1)
        estimated += np.bincount(batch.views.depth > 1, batch.stands_for)
    assert estimated == pytest.approx(actual, rel=0.06)

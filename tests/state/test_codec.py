import numpy as np
import pytest

from pagecast.demo.simulate import NewsSite
from pagecast.engine.messages import Arrival
from pagecast.engine.pipeline import Pipeline
from pagecast.events import Batch
from pagecast.settings import Settings
from pagecast.support import codec


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u1", "u4", "u8"])
def test_integers_come_back_whole_on_both_sides_of_each_width(dtype):
    limits = np.iinfo(dtype)
    powers = [sign * 2**bits for sign in (-1, 1) for bits in (0, 7, 8, 15, 16, 31, 32, 63, 64)]
    edges = [n for power in powers for n in (power - 1, power) if limits.min <= n <= limits.max]
    for low in edges:
        for high in edges:
            array = np.array([low, high] * codec.NARROWED_FROM, dtype).reshape(4, -1).T
            again = codec.decode(codec.encode(array), np.ndarray)
            assert (again.dtype, again.tolist()) == (array.dtype, array.tolist())
            assert again.flags.writeable


def test_small_numbers_take_little_room():
    assert len(codec.encode(np.arange(10_000) % 200)) < 10_100


def test_a_copy_is_whole_and_stays_as_it_was():
    site, pipeline = NewsSite(sessions_per_minute=20), Pipeline()
    pipeline.handle(Arrival(Batch.of(site.until(site.start + 1800))), Settings())
    stream = pipeline.forecaster.requests["default"]
    twin, size = codec.copy(stream)
    before = codec.encode(codec.decode(codec.encode(stream), type(stream)))
    pipeline.handle(Arrival(Batch.of(site.until(site.start + 3600))), Settings())
    assert codec.encode(twin) == before
    assert twin.time < stream.time
    assert len(before) / 2 < size < len(before) * 2

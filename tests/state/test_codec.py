import numpy as np
import pytest

from pagecast.demo.simulate import NewsSite, traffic_history, upload_history
from pagecast.engine.messages import Arrival
from pagecast.engine.pipeline import Pipeline
from pagecast.events import Batch, Event, Kind
from pagecast.settings import Settings
from pagecast.support import codec
from pagecast.support.copying import copy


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


@pytest.mark.parametrize("kind", ["requests", "uploads"])
def test_a_copy_is_whole_and_stays_as_it_was(kind):
    site, pipeline, settings = NewsSite(sessions_per_minute=8), Pipeline(), Settings()
    for events in upload_history(site, 4), traffic_history(site, 1), site.until(site.start + 3600):
        pipeline.handle(Arrival(Batch.of(events)), settings)
    stream = getattr(pipeline.forecaster, kind)["default"]
    (twin, size), before = copy(stream), codec.encode(stream)
    late = Batch.of(
        [Event(site.start + 3000, visitor="a", page="/"), Event(site.start, Kind.UPLOAD)]
    )
    for batch in late, Batch.of(site.until(site.start + 3 * 3600)):
        pipeline.handle(Arrival(batch), settings)
    assert codec.encode(twin) == before != codec.encode(stream)
    assert 0 < size < len(before)

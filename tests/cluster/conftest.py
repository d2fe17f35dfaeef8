import pytest

from tests.cluster.rig import Rig
from tests.services.fixtures import kafka, redis

__all__ = ["kafka", "redis", "rig"]


@pytest.fixture
def rig(tmp_path, kafka, redis):
    with Rig(tmp_path, kafka.address, redis.url) as rig:
        yield rig

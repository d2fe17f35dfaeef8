"""Import `kafka` and `redis` into a conftest.py. Tests share them, each under its own name."""

from contextlib import contextmanager

import pytest

from tests.services.kafka_server import Kafka
from tests.services.redis_server import Redis
from tests.services.server import Missing


@contextmanager
def skip_if_missing():
    try:
        yield
    except Missing as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    with skip_if_missing(), Kafka(tmp_path_factory.mktemp("kafka")) as server:
        yield server


@pytest.fixture(scope="session")
def redis(tmp_path_factory):
    with skip_if_missing(), Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server

import pytest

from pagecast.errors import PagecastError
from pagecast.settings.load import load
from pagecast.state.connection import Connection


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"kafka": "kafka://user:hunter2@broker"}, "HOST:PORT"),
        ({"sasl_password": "hunter2"}, "go together"),
        ({"tls_ca": __file__}, "tls = true"),
        ({"output_topic": "pagecast.events"}, "of their own"),
        ({"redis": "user:hunter2@host"}, "redis://HOST:PORT"),
        ({"redis": "redis://user:hunter2"}, "redis://HOST:PORT"),
        ({"redis_sentinels": "redis://:hunter2@host"}, "HOST:PORT"),
        ({"redis_sentinels": "host:26379", "redis_cluster": True}, "no sentinels"),
        ({}, "--redis URL"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_shown(table, cause):
    with pytest.raises(PagecastError, match=cause) as raised:
        Connection(load(None, {"cluster": table}).cluster)
    assert "hunter2" not in str(raised.value)


def test_secrets_are_not_in_the_settings_repr():
    table = {"redis": "redis://:hunter2@host", "librdkafka": {"ssl.key.password": "hunter2"}}
    assert "hunter2" not in repr(load(None, {"cluster": table}))

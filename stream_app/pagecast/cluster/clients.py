"""The settings in the words of each Kafka client.

Workers read and write with librdkafka, which costs least a record. Topic administration, `ship`
and `tail` use kafka-python.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from kafka import errors

from pagecast.errors import PagecastError, Unavailable
from pagecast.settings.cluster import ClusterSettings

C = TypeVar("C")

LARGEST_RECORD = 16 * 2**20
CONNECT_MS = 10_000

_NAMES = {  # kafka-python's, and librdkafka's
    "bootstrap_servers": "bootstrap.servers",
    "client_id": "client.id",
    "reconnect_backoff_max_ms": "reconnect.backoff.max.ms",
    "security_protocol": "security.protocol",
    "ssl_cafile": "ssl.ca.location",
    "ssl_certfile": "ssl.certificate.location",
    "ssl_keyfile": "ssl.key.location",
    "sasl_mechanism": "sasl.mechanism",
    "sasl_plain_username": "sasl.username",
    "sasl_plain_password": "sasl.password",
}


def _common(settings: ClusterSettings) -> dict[str, Any]:
    if settings.kafka is None:
        raise PagecastError("no Kafka is named: give --kafka HOST:PORT or set PAGECAST_KAFKA")
    transport = "SSL" if settings.tls else "PLAINTEXT"
    options = {
        "bootstrap_servers": settings.kafka,
        "client_id": settings.name,
        "reconnect_backoff_max_ms": 1000,
        "security_protocol": f"SASL_{transport}" if settings.sasl_mechanism else transport,
        "ssl_cafile": settings.tls_ca and str(settings.tls_ca),
        "ssl_certfile": settings.tls_certificate and str(settings.tls_certificate),
        "ssl_keyfile": settings.tls_key and str(settings.tls_key),
        "sasl_mechanism": settings.sasl_mechanism,
        "sasl_plain_username": settings.sasl_username,
        "sasl_plain_password": settings.sasl_password and settings.sasl_password.get_secret_value(),
    }
    return {name: value for name, value in options.items() if value is not None}


def librdkafka(kind: type[C], settings: ClusterSettings, tuning: dict[str, Any], **fixed: Any) -> C:
    """Users' options override `tuning`, but not what is `fixed`: correctness depends on that."""
    from confluent_kafka import KafkaException

    options = {_NAMES[name]: value for name, value in _common(settings).items()}
    options |= {"logger": logging.getLogger("librdkafka"), "log_level": 3} | tuning
    options |= settings.librdkafka
    options |= {name.replace("_", "."): value for name, value in fixed.items()}
    make: Any = kind
    try:
        client: C = make(options)
    except KafkaException as error:
        raise PagecastError(f"cluster.librdkafka: {error.args[0].str()}") from error
    return client


def kafka_python(kind: Any, settings: ClusterSettings, **options: Any) -> Any:
    """A connected producer, consumer or admin client, with those of users' options it knows."""
    from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer

    known = [one.DEFAULT_CONFIG for one in (KafkaAdminClient, KafkaConsumer, KafkaProducer)]
    if unknown := set(settings.kafka_python).difference(*known):
        raise PagecastError(f"cluster.kafka_python: there is no option {min(unknown)!r}")
    passed = {k: v for k, v in settings.kafka_python.items() if k in kind.DEFAULT_CONFIG}
    # It logs each failed attempt. The error that it raises in the end says enough.
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    with kafka_errors(settings):
        return kind(**{"bootstrap_timeout_ms": CONNECT_MS} | _common(settings) | options | passed)


@contextmanager
def kafka_errors(settings: ClusterSettings) -> Iterator[None]:
    """kafka-python's exceptions, as ours."""
    try:
        yield
    except errors.KafkaError as error:
        if error.retriable or isinstance(error, errors.KafkaTimeoutError | errors.Cancelled):
            raise Unavailable(
                f"cannot reach Kafka at {settings.kafka} ({error}); "
                "check the address, and the TLS and SASL settings"
            ) from error
        raise PagecastError(f"Kafka refused a request: {error}") from error

"""The `[cluster]` table: Kafka and Redis."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, FilePath, SecretStr, field_validator, model_validator

from pagecast.settings.section import Section

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,199}$")]
ClientOptions = dict[str, bool | int | float | str]


class ClusterSettings(Section):
    kafka: str | None = None  # HOST:PORT, or several with commas between
    redis: SecretStr | None = None  # a URL
    name: Name = "pagecast"  # starts the names of topics, consumer groups and keys
    input_topic: Name | None = None
    output_topic: Name | None = None

    partitions: int = Field(4, ge=1, le=1024)  # of an input topic that has to be created
    replicas: int | None = Field(None, ge=1)  # None: the broker's default
    trackers: int = Field(2, ge=1, le=256)
    forecasters: int = Field(2, ge=1, le=256)
    member_timeout_s: float = Field(15, ge=1, le=300)
    max_waiting_views: int = Field(1_000_000, ge=1)  # in each tracker

    tls: bool = False
    tls_ca: FilePath | None = None
    tls_certificate: FilePath | None = None
    tls_key: FilePath | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    sasl_username: str | None = None
    sasl_password: SecretStr | None = None
    compression: Literal["none", "gzip", "snappy", "lz4", "zstd"] = "lz4"
    librdkafka: ClientOptions = Field(default_factory=dict, repr=False)
    kafka_python: ClientOptions = Field(default_factory=dict, repr=False)

    redis_password: SecretStr | None = None
    redis_cluster: bool = False
    redis_sentinels: str | None = None  # as `kafka`; the host in `redis` is then the primary's name
    redis_sentinel_password: SecretStr | None = None
    redis_prefix: str | None = Field(None, pattern=r"^(\{[\w.:-]+\}|[\w.:-]+)$")

    @property
    def events_topic(self) -> str:
        return self.input_topic or f"{self.name}.events"

    @property
    def forecasts_topic(self) -> str:
        return self.output_topic or f"{self.name}.forecasts"

    @property
    def batches_topic(self) -> str:
        return f"{self.name}.parcels"  # its name since the first release

    @property
    def tallies_topic(self) -> str:
        return f"{self.name}.tallies"

    @property
    def dead_topic(self) -> str:
        return f"{self.name}.dead"

    @field_validator("kafka", "redis_sentinels")
    @classmethod
    def _addresses(cls, listed: str | None) -> str | None:
        if listed is None:
            return None
        addresses = [address.strip() for address in listed.split(",")]
        if not all(re.fullmatch(r"([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}", one) for one in addresses):
            raise ValueError("write HOST:PORT, with commas between several")
        return ",".join(addresses)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        sasl = self.sasl_mechanism, self.sasl_username, self.sasl_password
        if any(sasl) and not all(sasl):
            raise ValueError("sasl_mechanism, sasl_username and sasl_password go together")
        if (self.tls_ca or self.tls_certificate or self.tls_key) and not self.tls:
            raise ValueError("the tls_ files need tls = true")
        if self.redis_sentinels and self.redis_cluster:
            raise ValueError("a Redis Cluster has no sentinels; set only one of the two")
        others = self.forecasts_topic, self.batches_topic, self.tallies_topic, self.dead_topic
        if len({self.events_topic, *others}) <= len(others):
            raise ValueError("input_topic and output_topic must be topics of their own")
        return self

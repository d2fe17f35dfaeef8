"""The `[prometheus]` table: traffic from a query, for a site without logs."""

from typing import Self

from pydantic import Field, HttpUrl, Secret, SecretStr, model_validator

from pagecast.settings.section import Section


class PrometheusSettings(Section):
    url: Secret[HttpUrl] | None = None  # it may hold a password
    token: SecretStr | None = None
    query: str = ""  # requests a second
    errors_query: str = ""  # those of them that were answered 5xx
    site_label: str = "site"
    history_days: int = Field(30, ge=0, le=400)
    delay_s: int = Field(15, ge=0, le=3600)  # until all scrapes of a minute are stored

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if bool(self.url) != bool(self.query):
            raise ValueError("give both `url` and `query` (--prometheus and --query)")
        if self.url and self.token and self.url.get_secret_value().username:
            raise ValueError("give a `token` or a password in `url`, not both")
        return self

"""The `[web]` table: the HTTP server."""

import re

from pydantic import Field, SecretStr, field_validator

from pagecast.settings.section import Section


class WebSettings(Section):
    host: str = Field("127.0.0.1", min_length=1)
    port: int | None = Field(None, ge=0, le=65_535)  # None: no server; 0: any free port
    token: SecretStr | None = None
    max_body_bytes: int = Field(4 * 2**20, ge=1024)
    metric_pages: int = Field(20, ge=0, le=1000)  # of each site

    @field_validator("token")
    @classmethod
    def _fit_for_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        if token is not None and not re.fullmatch(r"[!-~]{16,}", token.get_secret_value()):
            raise ValueError(
                "use 16 or more ASCII characters and no spaces, as from `openssl rand -hex 24`"
            )
        return token

"""The `[input]` table: how lines become events."""

import re
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    IPvAnyNetwork,
    SecretStr,
    field_validator,
)

from pagecast.settings.section import Section

Role = Literal[
    "time",
    "request",
    "method",
    "path",
    "query",
    "status",
    "host",
    "address",
    "forwarded",
    "visitor",
    "cookies",
    "agent",
    "referrer",
    "purpose",
    "content_type",
    "cache",
]


def _must(pattern: str, problem: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(problem)
        return text

    return AfterValidator(check)


SiteName = Annotated[str, _must(r"[^\x00-\x1f\x7f\ud800-\udfff]{1,253}", "should be a short name")]
Path = Annotated[str, _must(r"[/*].*", "should be a path, such as /news/*")]
Template = Annotated[str, _must(r"/[^?#]*", "should be a path, such as /item/{id}")]
Word = Annotated[str, Field(min_length=1)]


class FeedSettings(Section):
    url: SecretStr  # it may hold a token
    site: SiteName | None = None

    @field_validator("url")
    @classmethod
    def _is_http(cls, url: SecretStr) -> SecretStr:
        if not re.match(r"https?://[\w\[]", url.get_secret_value()):
            raise ValueError("must start with http:// or https://")
        return url


FeedOrUrl = Annotated[
    FeedSettings, BeforeValidator(lambda v: {"url": v} if isinstance(v, str) else v)
]


class InputSettings(Section):
    format: Word = "auto"
    fields: dict[Role, Word] = Field(default_factory=dict)
    day_first: bool | None = None
    decimal_comma: bool | None = None

    site: SiteName = "default"
    sites: dict[Word, SiteName] = Field(default_factory=dict)
    max_sites: int = Field(2000, ge=1)

    trusted_proxies: tuple[IPvAnyNetwork, ...] = ()
    cookie: Word | None = None
    bots: tuple[Word, ...] = ()
    not_bots: tuple[Word, ...] = ()

    keep_parameters: tuple[Word, ...] = ()
    templates: tuple[Template, ...] = ()
    pages: tuple[Path, ...] = ()
    not_pages: tuple[Path, ...] = ()

    update_titles: tuple[Word, ...] = ("UPDATE ", "UPDATE:", "UPDATE-")
    upload_delay_s: float = Field(0, ge=-31 * 86_400, le=31 * 86_400)
    feeds: tuple[FeedOrUrl, ...] = ()
    feed_every_s: float = Field(60, gt=0, le=3600)

    @property
    def named_sites(self) -> set[str]:
        """The sites that these settings name, as opposed to those that a Host header does."""
        return {self.site, *self.sites.values(), *(feed.site for feed in self.feeds if feed.site)}

    def __hash__(self) -> int:
        return hash((self.format, self.site))  # the tables are not hashable

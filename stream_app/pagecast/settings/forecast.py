"""The `[forecast]` table: sessions, visit forecasts and what is written."""

from typing import Annotated

from pydantic import Field, field_validator

from pagecast.records import TYPES
from pagecast.settings.section import Section

Horizon = Annotated[int, Field(ge=60, le=3600, multiple_of=60)]


class ForecastSettings(Section):
    horizons_s: tuple[Horizon, ...] = Field((60, 300, 600), min_length=1, max_length=12)
    every_s: int = Field(60, ge=60, le=86_400, multiple_of=60)
    top: int = Field(100, ge=0)
    emit: frozenset[str] = frozenset(TYPES) - {"next_page", "traffic_revision", "traffic_outlook"}
    learn_next_page: bool = True  # for the HTTP API to answer; a replay has no use for it
    session_timeout_s: int = Field(1800, ge=60, le=86_400)
    lateness_s: int | None = Field(None, ge=0, le=86_400)  # None: learned from the input
    idle_s: float = Field(1, gt=0)
    max_pages: int = Field(100_000, ge=10)
    max_sessions: int = Field(2_000_000, ge=10)

    @field_validator("emit")
    @classmethod
    def _known_types(cls, emit: frozenset[str]) -> frozenset[str]:
        if unknown := emit.difference(TYPES):
            raise ValueError(f"{min(unknown)!r} is no record type; choose from {', '.join(TYPES)}")
        return emit

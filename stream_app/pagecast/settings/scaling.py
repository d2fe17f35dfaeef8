"""The `[scaling]` table: what an autoscaler should plan for."""

from pydantic import Field

from pagecast.settings.section import Section


class ScalingSettings(Section):
    startup_s: int = Field(600, ge=0, le=6600)  # from ordering a replica until it serves
    replica_capacity: float | None = Field(None, gt=0)  # requests a second

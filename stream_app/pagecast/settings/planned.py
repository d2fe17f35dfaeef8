"""The `[[planned]]` tables: events that are known beforehand."""

import re
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Annotated, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from pagecast.settings.input import SiteName
from pagecast.settings.section import Section
from pagecast_models.core.calendar import Occasion
from pagecast_models.core.units import HOUR_S, WINDOW_S

MAINTENANCE = "maintenance"
MAX_PLANNED = 2000
LONGEST = timedelta(days=14)

Kind = Annotated[
    str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1, max_length=100)
]


class PlannedEvent(Section):
    """A newsletter, a launch, a match, or maintenance."""

    kind: Kind
    time: datetime  # without a zone, it is on the site's clock
    duration_s: int = Field(HOUR_S, ge=WINDOW_S, le=int(LONGEST.total_seconds()))
    factor: float | None = Field(None, ge=0.01, le=1000)  # None: learned from its kind
    site: SiteName | None = None  # None: every site

    @field_validator("time", mode="before")
    @classmethod
    def _has_a_time_of_day(cls, time: object) -> object:
        if type(time) is date or (isinstance(time, str) and re.fullmatch(r"\d+-\d+-\d+", time)):
            raise ValueError(f"give the time of day too, such as {time}T09:00:00")
        return time

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if not 1971 <= self.time.year < 2200:
            raise ValueError("`time` should be a date and time, such as 2026-03-10T09:00:00Z")
        if self.kind == MAINTENANCE and self.factor:
            raise ValueError("maintenance has no `factor`")
        return self

    def occasion(self, zone: tzinfo | None) -> Occasion:
        """In whole minutes."""
        start = int(self.time.replace(tzinfo=self.time.tzinfo or zone or UTC).timestamp())
        end = -(-(start + self.duration_s) // WINDOW_S) * WINDOW_S
        return Occasion(start // WINDOW_S * WINDOW_S, end, self.kind, self.factor)

    def key(self, zone: tzinfo | None) -> tuple[str, int, str | None]:
        """What tells it from other events."""
        return self.kind, self.occasion(zone).start, self.site

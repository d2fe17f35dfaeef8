"""All that the traffic model draws from the history without its weights, each part when needed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.calendar import Calendar
from pagecast_models.core.units import DAY_S, HOUR_S
from pagecast_models.series.forecast import STEPS
from pagecast_models.series.traffic.levels import STEP, STEP_S
from pagecast_models.series.traffic.reference import HOUR, Reference
from pagecast_models.series.traffic.review import Review
from pagecast_models.series.traffic.week import WeekAhead
from pagecast_models.stats.profile import Profile
from pagecast_models.stats.series import SeriesHistory

SERVES_S = DAY_S  # at most
READY_HOURS = 4
MIDDLES_S = STEP_S * (np.arange(STEPS) + 0.5)


@dataclass
class Basis:
    """As of `time`. It is never stored."""

    time: int
    history: SeriesHistory
    calendar: Calendar
    review: Review

    @cached_property
    def reference(self) -> Reference:
        return Reference.of(self.history, self.time, SERVES_S, self.calendar)

    @cached_property
    def ready(self) -> bool:
        seen = np.isfinite(self.history.counts(self.history.start, self.time, HOUR_S))
        return bool(seen.sum() >= READY_HOURS)

    @cached_property
    def week(self) -> WeekAhead | None:
        profile = Profile.of(self.history, self.time, self.calendar)
        return WeekAhead(self.time, profile, self.history) if profile else None

    def usual(self, times: Ints) -> Floats:
        """[time, step]: the profile's count for the steps from each time; NaN without one."""
        return np.asarray(np.interp(times[:, None] - self.time + MIDDLES_S, *self._usual_by_hour))

    @cached_property
    def _usual_by_hour(self) -> tuple[Floats, Floats]:
        """The middle of each hour, in seconds from `time`, and its count in a step."""
        starts = np.arange(-HOUR_S, SERVES_S + STEP_S * STEPS + 2 * HOUR_S, HOUR_S)
        counts = self.week.usual(self.time + starts) if self.week else np.nan * starts
        return starts.astype(float) + HOUR_S / 2, counts * STEP / HOUR

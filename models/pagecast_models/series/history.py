"""The recent past of a series, and the same times of day in it."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.core.units import DAY_S, HOUR_S
from pagecast_models.series.calendar import SATURDAY, Calendar

STEPS = 24  # forecast at once
HOURLY_DAYS, FINER_DAYS = 182, 28  # kept


@dataclass
class History:
    """Columns with an entry for each step before `end`, newest last."""

    step_s: int
    end: int
    clean: Floats = field(default_factory=lambda: np.zeros(0))  # the count without its spike
    excess: Floats = field(default_factory=lambda: np.zeros(0))  # the spike
    profile: Floats = field(default_factory=lambda: np.zeros(0))  # what the seasons expected
    seen: Bools = field(default_factory=lambda: np.zeros(0, bool))  # false in an outage

    def __len__(self) -> int:
        return len(self.clean)

    @property
    def per_day(self) -> int:
        return DAY_S // self.step_s

    @property
    def hourly(self) -> bool:
        return self.step_s >= HOUR_S

    @property
    def redundancy(self) -> float:
        """About how many steps it takes to tell as much about the days as an hourly one does."""
        return float((HOUR_S / self.step_s) ** 0.5)

    def append(
        self, clean: float, excess: float, profile: float, seen: bool, steps: int = 1
    ) -> None:
        size = self.per_day * (HOURLY_DAYS if self.hourly else FINER_DAYS)
        new = min(steps, size)
        self.clean = np.concatenate((self.clean, [clean] * new))[-size:]
        self.excess = np.concatenate((self.excess, [excess] * new))[-size:]
        self.profile = np.concatenate((self.profile, [profile] * new))[-size:]
        self.seen = np.concatenate((self.seen, [seen] * new))[-size:]
        self.end += steps * self.step_s

    def last_days(self, days: int) -> tuple[Ints, Floats]:
        """The times and clean counts of the steps that were seen."""
        kept = slice(-days * self.per_day, None)
        seen = self.seen[kept]
        times = self.end + self.step_s * np.arange(-len(seen), 0)
        return times[seen], self.clean[kept][seen]


@dataclass(frozen=True)
class PastDays:
    """For each earlier day (rows, yesterday first) and coming step, that time on that day."""

    wall: Ints  # of the coming steps
    age: Ints  # days, of each row
    index: Ints  # into the history
    seen: Bools
    clean: Floats
    profile: Floats
    same_weekday: Bools
    same_kind: Bools  # both are working days, or both days of rest

    @classmethod
    def of(cls, history: History, calendar: Calendar, steps: int = STEPS) -> "PastDays":
        """`history` must not be empty."""
        size, step_s = len(history), history.step_s
        ages = np.arange((size + steps) // history.per_day + 2)
        times = history.end + step_s * np.arange(steps) - DAY_S * ages[:, None]
        wall = calendar.wall(times)
        index = size + np.arange(steps) - history.per_day * ages[1:, None]
        if calendar.zone is not None:
            offset = wall - times
            index += (offset[0] - offset[1:]) // step_s
        inside = (index >= 0) & (index < size)
        index *= inside

        day = wall[0] // DAY_S
        weekday = calendar.weekday(np.arange(day[0], day[0] + 3) - ages[:, None])[:, day - day[0]]
        rest = weekday >= SATURDAY
        return cls(
            wall=wall[0],
            age=ages[1:],
            index=index,
            seen=inside & history.seen[index],
            clean=history.clean[index],
            profile=history.profile[index],
            same_weekday=weekday[1:] == weekday[0],
            same_kind=rest[1:] == rest[0],
        )

"""The model's own reading of each past hour, and the same times of day among them."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.core.calendar import SATURDAY, Calendar
from pagecast_models.core.units import DAY_S, HOUR_S
from pagecast_models.series.forecast import STEPS

DAYS = 182  # kept


@dataclass
class Hours:
    """Columns with an entry for each hour before `end`, newest last."""

    end: int
    clean: Floats = field(default_factory=lambda: np.zeros(0))  # the count without its spike
    excess: Floats = field(default_factory=lambda: np.zeros(0))  # the spike
    profile: Floats = field(default_factory=lambda: np.zeros(0))  # what the seasons expected
    seen: Bools = field(default_factory=lambda: np.zeros(0, bool))  # false in an outage

    def __len__(self) -> int:
        return len(self.clean)

    def append(
        self, clean: float, excess: float, profile: float, seen: bool, steps: int = 1
    ) -> None:
        size = 24 * DAYS
        new = min(steps, size)
        self.clean = np.concatenate((self.clean, [clean] * new))[-size:]
        self.excess = np.concatenate((self.excess, [excess] * new))[-size:]
        self.profile = np.concatenate((self.profile, [profile] * new))[-size:]
        self.seen = np.concatenate((self.seen, [seen] * new))[-size:]
        self.end += steps * HOUR_S

    def last_days(self, days: int) -> tuple[Ints, Floats]:
        """The times and clean counts of the steps that were seen."""
        kept = slice(-days * 24, None)
        seen = self.seen[kept]
        times = self.end + HOUR_S * np.arange(-len(seen), 0)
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
    def of(cls, history: Hours, calendar: Calendar, steps: int = STEPS) -> "PastDays":
        """`history` must not be empty."""
        size = len(history)
        ages = np.arange((size + steps) // 24 + 2)
        times = history.end + HOUR_S * np.arange(steps) - DAY_S * ages[:, None]
        wall = calendar.wall(times)
        index = size + np.arange(steps) - 24 * ages[1:, None]
        if calendar.zone is not None:
            offset = wall - times
            index += (offset[0] - offset[1:]) // HOUR_S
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

"""Tell from the counts whose daylight saving a site follows."""

from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.calendar import SATURDAY, Calendar
from pagecast_models.core.units import DAY_S, HOUR_S
from pagecast_models.series.periods import fold

# One zone for each widespread rule. None never changes its clocks.
ZONES = (None, "America/New_York", "Europe/Berlin", "Australia/Sydney")
WINDOW_DAYS = 21
LEAST_HOURS = 48  # before a change
MARGIN = 20  # noise variances that a rival must gain: neighbouring errors are not independent
MAX_ERROR = 0.5  # its error, as a share of the present zone's
MIN_AGREEING = 0.75  # of the steps that tell the two apart: one moved peak is no clock change


def in_zone(calendar: Calendar, zone: str | None) -> Calendar:
    return calendar if zone is None else replace(calendar, zone=ZoneInfo(zone))


def shifts_h(now: int, ages: Ints, calendar: Calendar) -> list[Floats]:
    """How far American and European clocks have moved against the site's since `ages` days ago."""
    times = now - DAY_S * np.append(0, ages)
    leads = [in_zone(calendar, zone).wall(times) - calendar.wall(times) for zone in ZONES[1:3]]
    return [(lead[0] - lead[1:]) / HOUR_S for lead in leads]


def likeliest_zone(times: Ints, counts: Floats, current: str | None) -> str | None:
    """`current`, unless a clock change in another zone lines the days up clearly better.

    Takes the hours that were seen in the last WINDOW_DAYS.
    """
    if len(times) <= LEAST_HOURS:
        return current
    wall = in_zone(Calendar(), current).wall(times)
    best, least = current, MAX_ERROR
    for zone in ZONES:
        shift = in_zone(Calendar(), zone).wall(times) - wall
        shift -= shift[0]
        change = int((shift != 0).argmax())
        if change >= LEAST_HOURS:
            error = _error_if_shifted(wall, shift, np.sqrt(counts), change)
            if zone is None:  # returning to no daylight saving needs less evidence
                error *= MAX_ERROR
            if error < least:
                best, least = zone, error
    return best


def _error_if_shifted(wall: Ints, shift: Ints, values: Floats, change: int) -> float:
    """How the profile before `change` fits what came after: shifted, as a share of unshifted."""
    slots, before, after = _slots(wall), values[:change], values[change:]
    hourly = fold(slots[:change], before, 24)
    profile = np.tile(hourly, 2) + fold(slots[:change], before - hourly[slots[:change] % 24], 48)
    noise = max((before - profile[slots[:change]]).var(), 0.05)

    def error(fit: Floats) -> Floats:
        squares: Floats = (
            after - fit * (fit @ after) / (fit @ fit + 1e-9)
        ) ** 2  # at the best scale
        return squares

    kept, shifted = error(profile[slots[change:]]), error(profile[_slots(wall + shift)[change:]])
    if kept.sum() - shifted.sum() < MARGIN * noise:
        return 1
    telling = np.abs(kept - shifted) > 2 * noise
    agreeing = (shifted < kept)[telling].sum() >= MIN_AGREEING * telling.sum()
    return float(shifted.sum() / kept.sum()) if agreeing else 1


def _slots(wall: Ints) -> Ints:
    """The hour of the day, plus 24 at weekends."""
    return wall % DAY_S // HOUR_S + 24 * (Calendar().weekday(wall // DAY_S) >= SATURDAY)

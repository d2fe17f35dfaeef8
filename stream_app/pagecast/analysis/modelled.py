"""The part of a history that is modelled, and the paper's model of it."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from matplotlib.axes import Axes

from pagecast.analysis.gaps import runs
from pagecast.analysis.history import CountHistory
from pagecast.report import plots
from pagecast_models.baselines.calzarossa.model import Fit, fill_gaps, weekends_differ
from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.core.units import DAY_S, HOUR_S, WEEK_S

# By the length of a step: the steps of the period that is assumed if none shows, and the horizons.
CYCLE = {HOUR_S: 24, DAY_S: 7}
HORIZONS = {HOUR_S: (1, 2, 3, 6, 12, 24), DAY_S: (1, 2, 3, 7)}
LEAST_CYCLES = 5
MAX_STEPS = 3 * 365 * 24  # the latest
TRAINING_SHARE = 0.9

Part = Literal["training", "validation"]


class NothingToModel(Exception):
    """Its text says why."""


@dataclass(frozen=True)
class Modelled:
    history: CountHistory
    weekdays_only: bool
    starts: Ints  # on the site's clock; weekends, and the whole weeks of a gap, are left out
    counts: Floats  # the rest of a gap is filled in, and is never scored or called a spike
    known: Bools
    train: int  # how many steps the model is fitted to
    fit: Fit

    @classmethod
    def of(cls, history: CountHistory) -> Self:
        cycle, week = CYCLE[history.step_s], WEEK_S // history.step_s
        least, known = LEAST_CYCLES * cycle, ~np.isnan(history.counts)
        weekdays_only = (
            history.step_s == HOUR_S
            and int(np.sum(known & ~history.weekend)) >= least
            and weekends_differ(history.counts, history.weekend)
        )
        kept = ~(history.weekend & weekdays_only)
        for gap in runs(~known):
            kept[gap.start : gap.stop - (gap.stop - gap.start) % week] = False
        rows = np.flatnonzero(kept)[-MAX_STEPS:]
        counts, known = history.counts[rows], known[rows]
        if known.sum() < least:
            days = least * history.step_s // DAY_S
            raise NothingToModel(f"Periods, spikes and the model need {days} days of history.")
        if np.nanmin(counts) == np.nanmax(counts):
            raise NothingToModel(
                f"Every {history.step} has the same count, so there is nothing to model."
            )
        held_out = max(round(known.sum() * (1 - TRAINING_SHARE)), cycle)
        train = int(np.flatnonzero(known)[-held_out])
        starts, fit = history.starts[rows], Fit.of(counts[:train], cycle)
        return cls(history, weekdays_only, starts, fill_gaps(counts, cycle), known, train, fit)

    @property
    def horizons(self) -> tuple[int, ...]:
        return HORIZONS[self.history.step_s]

    @property
    def observed(self) -> Floats:
        """The counts, with NaN in a gap."""
        return np.where(self.known, self.counts, np.nan)

    def hours(self, steps: int) -> int:
        return steps * self.history.step_s // HOUR_S

    def scored(self, part: Part) -> Ints:
        """The steps of a part that every horizon can reach."""
        steps = np.flatnonzero(self.known)
        if part == "validation":
            return steps[steps >= self.train]
        return steps[(steps < self.train) & (steps > self.fit.period + self.horizons[-1])]

    def ahead(self, steps: Ints, horizon: int) -> tuple[Floats, Floats]:
        """The count and spike probability of each step, as forecast `horizon` steps ahead."""
        means, chances = self.fit.forecast(self.counts, steps - horizon + 1, horizon)
        return means[:, -1], chances[:, -1]

    def label(self, axes: Axes, steps: Ints) -> None:
        """Name the axes of a plot of counts by step."""
        midnights = steps[self.starts[steps] % DAY_S == 0]
        ticks = midnights[:: len(midnights) // plots.room_for_labels(axes) + 1]
        days = self.starts[ticks].astype("datetime64[s]").tolist()
        axes.set_xticks(ticks, [f"{day:%a} {day.day} {day:%b}" for day in days])
        axes.set(xlabel=f"date ({self.history.zone})", ylabel=self.history.rate)

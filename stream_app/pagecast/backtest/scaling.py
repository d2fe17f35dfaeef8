"""Capacity that is ordered from the forecast, beside capacity ordered from the recent load."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pagecast.backtest.baselines import PRODUCT
from pagecast.backtest.section import Minute, Section
from pagecast.backtest.verdicts import Comparison
from pagecast.report.blocks import Block, Cell, Grid, Text, percent, span
from pagecast.settings import Settings
from pagecast_models.core.arrays import Floats
from pagecast_models.core.measures import OVERLOAD, headroom
from pagecast_models.core.units import DAY_S
from pagecast_models.series.traffic.levels import STEP_S

REACTIVE_STEPS = (1, 2, 3, 6, 12)  # a reactive rule follows the busiest of so many last steps
UTILISATION = 0.7  # that a reactive autoscaler is commonly set to keep
LEAST_S = DAY_S // 4  # scored


@dataclass(frozen=True)
class Provision:
    spare: float  # capacity that was not used, as a share of the requests
    overload: float  # the share of requests that found no capacity

    @classmethod
    def of(cls, actual: Floats, capacity: Floats) -> "Provision":
        spare, short = np.maximum([capacity - actual, actual - capacity], 0).sum(1) / actual.sum()
        return cls(float(spare), float(short))


@dataclass(frozen=True)
class ScalingScore:
    startup_s: int
    steps: int
    pagecast: Provision
    reactive: Provision
    pagecast_tuned: Provision  # scaled in hindsight, to the same overload
    reactive_tuned: Provision
    reactive_window_s: int  # of the best reactive rule


class ScalingSection(Section):
    key, title, needs, reads = "scaling", "Autoscaling", frozenset({"traffic"}), "requests"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._ahead = -(-settings.scaling.startup_s // STEP_S)
        self._steps: dict[int, tuple[float, float]] = {}  # by end: its requests, and the plan then

    def on_minute(self, minute: Minute) -> None:
        traffic = minute.engine.traffic
        if minute.end % STEP_S == 0 and (forecast := traffic.forecast(self.settings)):
            plan = forecast.rate_to_plan(self.settings.scaling.startup_s) * STEP_S
            (requests,) = traffic.history.counts(minute.end - STEP_S, minute.end, STEP_S)
            is_scored = minute.settled and forecast.ready
            self._steps[minute.end // STEP_S] = requests, plan if is_scored else np.nan

    @cached_property
    def _trials(self) -> tuple[Floats, Floats, Floats]:
        """Each scored step's requests, and what pagecast and each reactive rule ordered for it."""
        first, longest = min(self._steps, default=0) - max(REACTIVE_STEPS), max(REACTIVE_STEPS)
        rows = np.full((max(self._steps, default=0) - first + self._ahead + 2, 2), np.nan)
        for end, row in self._steps.items():
            rows[end - first] = row
        requests, plan = rows.T
        origins = np.arange(longest, len(rows) - self._ahead - 1)
        recent = sliding_window_view(requests, longest)[origins - longest + 1]
        reactive = np.array([recent[:, -steps:].max(1) for steps in REACTIVE_STEPS])
        actual, plan = requests[origins + self._ahead + 1], plan[origins]
        known = ~np.isnan(actual + plan + reactive[-1])
        # No autoscaler goes down to nothing, and no factor could scale that up again.
        return actual[known], np.maximum(plan[known], 1), np.maximum(reactive[:, known], 1)

    @cached_property
    def _tuned(self) -> tuple[Floats, Floats, int]:
        actual, plan, reactive = self._trials
        rules = [headroom(actual, rule) * rule for rule in reactive]
        best = int(np.argmin(np.sum(rules, axis=1)))
        return headroom(actual, plan) * plan, rules[best], REACTIVE_STEPS[best] * STEP_S

    def result(self) -> ScalingScore | None:
        actual, plan, reactive = self._trials
        if len(actual) * STEP_S < LEAST_S or not actual.any():
            return None
        ours, theirs, window_s = self._tuned
        ordered = plan, reactive[0] / UTILISATION, ours, theirs
        own, rival, own_tuned, rival_tuned = (Provision.of(actual, one) for one in ordered)
        startup_s = self.settings.scaling.startup_s
        return ScalingScore(startup_s, len(actual), own, rival, own_tuned, rival_tuned, window_s)

    def why_unscored(self) -> str:
        return f"there were under {span(LEAST_S)} of ready traffic forecasts"

    def comparisons(self) -> list[Comparison]:
        actual, (ours, theirs, _) = self._trials[0], self._tuned
        spare = {PRODUCT: ours - actual, "a reactive autoscaler": theirs - actual}
        losses = {name: np.maximum(capacity, 0) for name, capacity in spare.items()}
        evidence = int(np.count_nonzero(actual))
        return [Comparison(self.title, "spare capacity", losses, evidence, "steps with events")]

    def blocks(self) -> list[Block]:
        score = self.result()
        assert score
        provisions = {
            "pagecast, as exported (default)": score.pagecast,
            f"reactive: the last {span(STEP_S)}, at {UTILISATION:.0%} use": score.reactive,
            "pagecast, tuned": score.pagecast_tuned,
            f"reactive: the peak of {span(score.reactive_window_s)}, tuned": score.reactive_tuned,
        }
        rows: list[list[Cell]] = [
            [name, percent(one.spare), f"{one.overload:.2%}"] for name, one in provisions.items()
        ]
        return [
            Text(
                f"{score.steps:,} steps of {span(STEP_S)}, with capacity that takes "
                f"{span(score.startup_s)} to start. A tuned rule is multiplied, in hindsight, by "
                f"the least factor that leaves {OVERLOAD:.1%} of the requests without capacity."
            ),
            Grid("As shares of the requests (lower is better)", ["", "spare", "overload"], rows),
        ]

"""The series models as river forecasters, so that river's own tools can run and score them."""

from math import isnan
from typing import Any
from zoneinfo import ZoneInfo

from river.time_series.base import Forecaster

from pagecast_models.core.calendar import Calendar
from pagecast_models.core.units import HOUR_S, WEEK_S, WINDOW_S
from pagecast_models.series.forecast import STEPS
from pagecast_models.series.traffic.levels import STEP_S
from pagecast_models.series.traffic.model import TrafficModel
from pagecast_models.series.uploads.model import UploadsModel
from pagecast_models.stats.series import GAP, SeriesHistory

MODELS: dict[int, type[TrafficModel | UploadsModel]] = {STEP_S: TrafficModel, HOUR_S: UploadsModel}


class SeriesForecaster(Forecaster):
    """Forecasts the mean count of up to 24 steps. A NaN count is a gap.

    A `step_s` of 300 runs the traffic model, and one of 3600 the uploads model. `start` is the
    first step's time, in seconds since 1970; with `timezone` it tells weekdays and hours apart.

    >>> from river import evaluate, metrics
    >>> hours = [({}, 100 + abs(hour % 24 - 12)) for hour in range(24 * 5)]
    >>> errors = evaluate.evaluate(hours, SeriesForecaster(step_s=3600), metrics.MAE(), horizon=3)
    >>> [round(error) for error in errors.get()]
    [1, 1, 2]
    """

    def __init__(self, step_s: int = STEP_S, start: int = WEEK_S, timezone: str | None = None):
        if step_s not in MODELS:
            raise ValueError(f"step_s must be {STEP_S} or {HOUR_S}, not {step_s!r}")
        if start <= 0 or start % step_s:
            raise ValueError(f"start must be a positive multiple of step_s, not {start!r}")
        self.step_s, self.start, self.timezone = step_s, start, timezone
        self._calendar = Calendar(ZoneInfo(timezone) if timezone else None)
        self._history, self._model = SeriesHistory(), MODELS[step_s]()

    def learn_one(self, y: float, x: dict[Any, Any] | None = None) -> None:
        """Take the next step's count, which is rounded and spread evenly over its minutes."""
        if not (isnan(y) or 0 <= y < 2**53):
            raise ValueError(f"a count must be finite and not negative, not {y!r}")
        time, minutes = self._history.end or self.start, self.step_s // WINDOW_S
        for at in range(minutes):
            count = GAP if isnan(y) else round(y * (at + 1) / minutes) - round(y * at / minutes)
            self._history.add(time + at * WINDOW_S, count)

    def forecast(self, horizon: int, xs: list[dict[Any, Any]] | None = None) -> list[float]:
        if not 0 <= horizon <= STEPS:
            raise ValueError(f"the horizon must be from 0 to {STEPS} steps, not {horizon!r}")
        made = self._model.forecast(self._history, self._calendar) if self._history.end else None
        return made.mean[:horizon].tolist() if made else [0.0] * horizon

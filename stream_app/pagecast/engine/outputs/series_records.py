"""The records of the series, each from the forecast of the minute that has just closed."""

from typing import TYPE_CHECKING, TypeVar

import numpy as np
from msgspec.structs import replace

from pagecast.engine.outputs.protocol import Span
from pagecast.records.base import State, header
from pagecast.records.series import (
    Step,
    StepsRecord,
    Traffic,
    TrafficOutlook,
    TrafficRevision,
    Uploads,
    UploadsRevision,
)
from pagecast.settings import Settings
from pagecast_models.core.arrays import Floats
from pagecast_models.series.forecast import Forecast
from pagecast_models.series.traffic.levels import STEP_S
from pagecast_models.series.uploads.model import UploadsModel

if TYPE_CHECKING:
    from pagecast.engine.outputs.series import Series

R = TypeVar("R", bound=StepsRecord)

REVISE_UPLOADS_EVERY_S = 300  # and whenever some arrive


def traffic(series: "Series", span: Span, settings: Settings) -> Traffic | None:
    series.latest = record = _traffic(Traffic, series, span, series.forecast(settings))
    return record


def traffic_revision(series: "Series", span: Span, settings: Settings) -> TrafficRevision | None:
    if series.history.end % STEP_S == 0:
        return None
    return _traffic(TrafficRevision, series, span, series.forecast(settings))


def traffic_outlook(series: "Series", span: Span, settings: Settings) -> TrafficOutlook | None:
    return _traffic(TrafficOutlook, series, span, series.week(settings))


def uploads(series: "Series", span: Span, settings: Settings) -> Uploads | None:
    if (forecast := series.forecast(settings)) is None:
        return None
    record = _record(Uploads, series, span, forecast, _steps(forecast))
    updates = series.updates.get(forecast.time - forecast.step_s, 0)
    series.latest = record = replace(record, updates=updates)
    series.revised_at = forecast.time
    return record


def uploads_revision(series: "Series", span: Span, settings: Settings) -> UploadsRevision | None:
    history = series.history
    waited_s = history.end - max(series.revised_at, history.hours_end)
    due = waited_s >= REVISE_UPLOADS_EVERY_S or not series.revised_at or span.counts["uploads"]
    if not (span.live and waited_s and due and series.forecast(settings)):
        return None
    assert isinstance(series.model, UploadsModel)
    if (hour := series.model.revised(history)) is None:
        return None
    series.revised_at = history.end
    return UploadsRevision(
        **header("uploads_revision", span.site, history.end),
        state=_state(span, hour),
        step_s=hour.step_s,
        so_far=sum(count for count in history.open if count > 0),
        step=_steps(hour)[0],
    )


def newest(series: "Series", span: Span, settings: Settings) -> StepsRecord | None:
    """The forecast of the last closed minute, whether or not a record of it was due."""
    if (forecast := series.forecast(settings)) is None:
        return None
    if not isinstance(series.model, UploadsModel):
        return _traffic(
            TrafficRevision if forecast.time % STEP_S else Traffic, series, span, forecast
        )
    steps = _steps(forecast)
    if series.history.end > forecast.time and (hour := series.model.revised(series.history)):
        steps[0] = _steps(hour)[0]
    return _record(Uploads, series, span, forecast, steps)


def _traffic(kind: type[R], series: "Series", span: Span, forecast: Forecast | None) -> R | None:
    if forecast is None:
        return None
    more = [forecast.median] if forecast.peak is None else [forecast.median, forecast.peak]
    return _record(kind, series, span, forecast, _steps(forecast, *more))


def _record(
    kind: type[R], series: "Series", span: Span, forecast: Forecast, steps: list[Step]
) -> R:
    assert series.model
    return kind(
        **header(str(kind.__struct_config__.tag), span.site, forecast.time),
        state=_state(span, forecast),
        step_s=forecast.step_s,
        spike_threshold=forecast.threshold,
        steps=steps,
        periods_s=series.model.periods_s,
        spike_shape=series.model.spike_shape,
    )


def _state(span: Span, forecast: Forecast) -> State:
    return "stale" if span.in_outage else "ready" if forecast.ready else "learning"


def _steps(forecast: Forecast, *more: Floats) -> list[Step]:
    """`more` has the columns that follow `Step.spike`."""
    mean, usual, spike = np.array([forecast.mean, forecast.usual, forecast.spike]).round(3)
    trend = np.full(len(mean), round(forecast.trend, 3))
    parts = (usual, trend, usual - trend, mean - usual - spike, spike)
    columns = np.array(
        [mean, forecast.low, forecast.high, forecast.spike_probability, *parts, *more]
    )
    return list(map(Step, *(columns.round(4) + 0.0).tolist()))  # adding 0 turns -0.0 into 0.0

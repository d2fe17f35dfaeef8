"""The `uploads` rule: this hour's count is, or will be, a spike."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from pagecast.engine.alerts.assessment import Assessment, Verdict, spike_verdict
from pagecast.engine.outputs.protocol import Span
from pagecast.records import Uploads
from pagecast.settings import Settings
from pagecast.settings.alerts import AlertsSettings
from pagecast_models.core.units import WINDOW_S

if TYPE_CHECKING:
    from pagecast.engine.alerts.alerter import Alerter


@dataclass
class UploadWatch:
    hour: Uploads | None = None  # the forecast made as the open hour began
    so_far: int = 0


def assess(span: Span, alerts: "Alerter", settings: Settings) -> Iterator[Assessment]:
    """When an hour begins, by its forecast, and whenever its count passes the threshold."""
    watch, counts, limits = alerts.uploads, span.counts.events, settings.alerts
    starts = {int(r.time.timestamp()): r for r in span.records if isinstance(r, Uploads)}
    for time in sorted({*starts, *(start + WINDOW_S for start in counts)}):
        watch.so_far += counts.get(time - WINDOW_S, 0)
        if watch.hour and not alerts.open and watch.so_far >= _threshold(watch.hour, limits):
            yield _assess(time, watch.hour, watch.so_far, limits)
        if time in starts:
            last, seen = watch.hour, watch.so_far
            watch.hour, watch.so_far = starts[time], 0
            found = _assess(time, watch.hour, 0, limits)
            if last and seen >= limits.recover * _threshold(last, limits):
                found = replace(found, verdict=max(found.verdict, Verdict.NEAR))
            yield replace(found, seen=seen if alerts.open else 0)


def _threshold(hour: Uploads, settings: AlertsSettings) -> float:
    rule, step = settings.uploads, hour.steps[0]
    if hour.state == "learning":
        return rule.capacity or np.inf
    # An hour that the forecaster itself would not call a spike is no news.
    return min(max(rule.threshold(step.usual), hour.spike_threshold), rule.capacity or np.inf)


def _assess(time: int, hour: Uploads, so_far: int, settings: AlertsSettings) -> Assessment:
    step, threshold = hour.steps[0], _threshold(hour, settings)
    left = 1 - (time - hour.time.timestamp()) / hour.step_s
    quantiles = [step.low, step.mean, max(step.high, step.mean), 2 * step.high + 1]
    chance = float(np.interp(threshold, quantiles, [0.95, 0.5, 0.05, 0]))
    chance, forecast = 1 if so_far >= threshold else chance, so_far + left * step.mean
    return Assessment(
        time=time,
        verdict=spike_verdict(threshold, so_far, forecast, chance, settings.recover),
        window_s=hour.step_s,
        usual=step.usual,
        threshold=threshold if threshold < np.inf else 0,
        seen=so_far,
        current=so_far,
        forecast=round(forecast, 1),
        low=round(so_far + left * step.low, 1),
        high=round(so_far + left * step.high, 1),
        probability=chance,
        in_s=int(hour.step_s * min(threshold / max(step.mean, 1), 1)),
    )

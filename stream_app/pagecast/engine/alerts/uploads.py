"""Is this hour's count of uploads about to spike?"""

from dataclasses import dataclass

import numpy as np

from pagecast.engine.alerts.ledger import Ledger, Outlook
from pagecast.engine.outputs.protocol import Span
from pagecast.records import Alert, Record, Uploads
from pagecast.settings import Settings
from pagecast.settings.alerts import AlertsSettings
from pagecast_models.core.units import WINDOW_S


@dataclass
class UploadAlerts(Ledger):
    """Judged when an hour begins, by its forecast, and whenever its count passes the threshold."""

    hour: Uploads | None = None  # the forecast made as the open hour began
    so_far: int = 0

    def is_needed(self, settings: Settings) -> bool:
        return "alert" in settings.forecast.emit

    def advance(self, span: Span, settings: Settings) -> list[Record]:
        return [*self._judge_span(span.site, span.counts.events, span.records, settings.alerts)]

    def _judge_span(
        self, site: str, counts: dict[int, int], records: list[Record], settings: AlertsSettings
    ) -> list[Alert]:
        starts = {int(r.time.timestamp()): r for r in records if isinstance(r, Uploads)}
        alerts: list[Alert] = []
        for time in sorted({*starts, *(start + WINDOW_S for start in counts)}):
            self.so_far += counts.get(time - WINDOW_S, 0)
            if self.hour and not self.open and self.so_far >= self._threshold(self.hour, settings):
                alerts += self._judge(site, time, self.hour, settings)
            if time in starts:
                passed = self.hour and self.so_far >= settings.recover * self._threshold(
                    self.hour, settings
                )
                self.hour, self.so_far = starts[time], 0
                if not (passed and self.open):
                    alerts += self._judge(site, time, self.hour, settings)
        return alerts

    def _threshold(self, hour: Uploads, settings: AlertsSettings) -> float:
        rule, step = settings.uploads, hour.steps[0]
        if hour.state == "learning":
            return rule.capacity or np.inf
        # An hour that the forecaster itself would not call a spike is no news.
        return min(max(rule.threshold(step.usual), hour.spike_threshold), rule.capacity or np.inf)

    def _judge(self, site: str, time: int, hour: Uploads, settings: AlertsSettings) -> list[Alert]:
        step, threshold = hour.steps[0], self._threshold(hour, settings)
        left = 1 - (time - hour.time.timestamp()) / hour.step_s
        quantiles = [step.low, step.mean, max(step.high, step.mean), 2 * step.high + 1]
        chance = float(np.interp(threshold, quantiles, [0.95, 0.5, 0.05, 0]))
        outlook = Outlook(
            "uploads",
            None,
            hour.step_s,
            step.usual,
            threshold,
            current=self.so_far,
            forecast=self.so_far + left * step.mean,
            probability=1 if self.so_far >= threshold else chance,
            in_s=int(hour.step_s * min(threshold / max(step.mean, 1), 1)),
        )
        return self.judge(site, time, outlook, settings.recover, 0)

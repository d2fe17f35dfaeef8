"""Is the whole site's traffic about to spike?"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from statistics import fmean, median
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr

from pagecast.engine.alerts.assessment import Assessment, Verdict
from pagecast.engine.alerts.rates import assess_rate
from pagecast.engine.outputs.protocol import Span
from pagecast.settings import Settings
from pagecast.settings.alerts import AlertsSettings, SpikeLimits
from pagecast_models.core.arrays import Floats
from pagecast_models.core.units import WINDOW_S
from pagecast_models.surge.dispersion import Dispersion
from pagecast_models.surge.shapes import AHEAD, PAST
from pagecast_models.surge.usual_traffic import UsualTraffic

if TYPE_CHECKING:
    from pagecast.engine.alerts.alerter import Alerter

SWELL_MINUTES = 20
SWELL_AHEAD_S = (900, 1800, 2700, 3600)
SWELL_SPREAD = 0.2  # of the logarithm of a rate that far ahead


def assess(span: Span, alerts: "Alerter", settings: Settings) -> Iterator[Assessment]:
    start, requests = span.end - WINDOW_S, sum(span.counts.events.values())
    if found := alerts.traffic.observe(start, requests, span.in_outage, settings.alerts):
        yield found


@dataclass
class TrafficWatch:
    """Looks for a rush over the next minutes, and for a swell over the next hour."""

    usual: UsualTraffic = field(default_factory=UsualTraffic)
    recent: Floats = field(default_factory=lambda: np.zeros(SWELL_MINUTES))
    minutes: int = 0  # since the start or the last outage
    busy_minutes: int = 0
    dispersion: Dispersion = field(default_factory=Dispersion)

    def observe(
        self, start: int, requests: int, in_outage: bool, settings: AlertsSettings
    ) -> Assessment | None:
        """Take a minute. There is no outlook until something is known to compare with."""
        rule, self.busy_minutes = settings.traffic, self.busy_minutes + (requests > 0)
        self.usual.learn(start, None if in_outage else requests)
        self.minutes = 0 if in_outage else self.minutes + 1
        self.recent = recent = np.concatenate([self.recent[1:], [requests]])
        if self.minutes >= 4:
            self.dispersion.learn(recent[None])
        usual = self.usual.at(start)
        if usual is None or 0 < self.minutes < PAST:
            return None
        threshold = rule.threshold(usual)
        rush = assess_rate(
            start + WINDOW_S,
            recent[-PAST:],
            self.dispersion.value,
            usual,
            threshold,
            settings.recover,
        )
        return rush if rush.verdict >= Verdict.PREDICTED else self._swell(start, rush, rule)

    def _swell(self, start: int, rush: Assessment, rule: SpikeLimits) -> Assessment:
        """Traffic that stays above the usual is likely to go on rising as the usual does."""
        before = self.usual.at(start - SWELL_MINUTES * WINDOW_S // 2)
        if not (before and self.usual.knows(start)) or self.minutes < SWELL_MINUTES:
            return rush
        # The lesser of two rates, so that neither a burst nor a spike that is over counts.
        recent = self.recent.tolist()
        ratio = min(median(recent), fmean(recent[-AHEAD:])) / before
        for in_s in SWELL_AHEAD_S:
            usual = self.usual.at(start + in_s) or before
            rate, threshold = ratio * usual, rule.threshold(usual)
            # The busiest five minutes of a stretch lie about one deviation above its mean.
            rate += (self.dispersion.value * rate / AHEAD) ** 0.5
            if rate > threshold:
                return replace(
                    rush,
                    verdict=Verdict.PREDICTED,
                    usual=AHEAD * usual,
                    threshold=AHEAD * threshold,
                    forecast=round(AHEAD * rate, 1),
                    probability=float(ndtr(np.log(rate / threshold) / SWELL_SPREAD)),
                    in_s=in_s,
                )
        return rush

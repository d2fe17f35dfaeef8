"""The `feed` rule: no request has come for longer than the site's rate can explain."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pagecast.engine.alerts.assessment import Assessment, Verdict
from pagecast.engine.outputs.protocol import Span
from pagecast.settings import Settings
from pagecast_models.core.units import WINDOW_S

if TYPE_CHECKING:
    from pagecast.engine.alerts.alerter import Alerter

WINDOW_MINUTES = 5
ESTABLISHED = 120  # minutes with requests; a host with fewer may be a scanner's invention


def assess(span: Span, alerts: "Alerter", settings: Settings) -> Iterator[Assessment]:
    outage = span.outage
    if not outage.ongoing or outage.silent_since is None:
        return
    named = span.site == settings.input.site or span.site in settings.input.named_sites
    overdue = span.end - outage.silent_since >= settings.alerts.feed_after_s
    if overdue and (named or alerts.traffic.busy_minutes >= ESTABLISHED):
        yield Assessment(
            time=span.end,
            verdict=Verdict.UNDER_WAY,
            window_s=WINDOW_MINUTES * WINDOW_S,
            usual=WINDOW_MINUTES * outage.rate,
        )

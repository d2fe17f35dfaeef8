"""The `feed` rule: no request has come for longer than the site's rate can explain."""

from collections.abc import Iterator

from pagecast.engine.alerts.assessment import Assessment, Verdict
from pagecast.engine.alerts.ledger import Ledger
from pagecast.engine.outputs.protocol import Span
from pagecast.settings import Settings
from pagecast_models.core.units import WINDOW_S

WINDOW_MINUTES = 5
ESTABLISHED = 120  # minutes with requests; a host with fewer may be a scanner's invention


def assess(span: Span, alerts: Ledger, settings: Settings) -> Iterator[Assessment]:
    outage = span.outage
    if not outage.ongoing or outage.silent_since is None:
        return
    named = span.site == settings.input.site or span.site in settings.input.named_sites
    overdue = span.end - outage.silent_since >= settings.alerts.feed_after_s
    if overdue and (named or alerts.find("feed") or _is_established(span)):
        yield Assessment(
            verdict=Verdict.UNDER_WAY,
            window_s=WINDOW_MINUTES * WINDOW_S,
            usual=WINDOW_MINUTES * outage.rate,
        )


def _is_established(span: Span) -> bool:
    history = span.series["traffic"].history
    return int((history.minutes > 0).sum()) + sum(n > 0 for n in history.open) >= ESTABLISHED

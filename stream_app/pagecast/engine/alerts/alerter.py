"""The output that runs the table of rules for one stream."""

from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from pagecast.engine.alerts.ledger import Ledger, key
from pagecast.engine.alerts.rules import RULES, AlertRule
from pagecast.engine.messages import NEVER
from pagecast.engine.outputs.ahead import Ahead, next_multiple
from pagecast.engine.outputs.causes import causes
from pagecast.engine.outputs.planned import Plan
from pagecast.engine.outputs.protocol import Span
from pagecast.records import Alert, Record
from pagecast.settings import Settings
from pagecast_models.core.units import HOUR_S, WINDOW_S

RISES = ("page", "traffic", "errors")  # the subjects for which it matters who is coming
_PREFILTERS = [rule.is_near for rule in RULES if rule.is_near]


@dataclass
class Alerter(Ledger):
    stream: Literal["requests", "uploads"] = "requests"

    def __post_init__(self) -> None:
        self._plan = Plan()

    def is_needed(self, settings: Settings) -> bool:
        return "alert" in settings.forecast.emit or bool(self.open)

    def due_at(self, ahead: Ahead, settings: Settings) -> int:
        if self.open:
            return ahead.time + WINDOW_S
        return next_multiple(ahead.time, HOUR_S) if settings.alerts.traffic.capacity else NEVER

    def is_near(self, span: Span, settings: Settings) -> bool:
        """Whether an alert may fire in the last minute of a span that is still growing."""
        for is_near in _PREFILTERS:  # noqa: SIM110 - this runs every minute, and `any` is slower
            if is_near(span, settings):
                return True
        return False

    def advance(self, span: Span, settings: Settings) -> list[Record]:
        """If alerts are no longer wanted, no rule runs, and the open ones expire."""
        records: list[Record] = []
        for rule in RULES if "alert" in settings.forecast.emit else ():
            if rule.stream == self.stream:
                records += self.apply(rule, span, settings)
        return [*records, *self.resolve(span.end)] if self.open else records

    def apply(self, rule: AlertRule, span: Span, settings: Settings) -> list[Record]:
        if self._plan.of(span.site, settings).in_maintenance(span.end - WINDOW_S):
            # Nothing is known to have recovered, so what is open stays open.
            for held in self.open.values():
                if held.alert.subject == rule.subject and held.expires_at:
                    held.expires_at = max(held.expires_at, span.end + rule.calm_s)
            return []
        records: list[Record] = []
        for found in rule.assess(span, self, settings):
            fired = self.enter(span.site, span.end, rule.subject, found, rule.calm_s)
            if fired and rule.ends:
                records += self.resolve(span.end, rule.ends)
            if entry := self.open.get(key(rule.subject, found.page)):
                entry.alert = _with_causes(entry.alert, span)
                records += [entry.alert] * len(fired)
        return records


def _with_causes(alert: Alert, span: Span) -> Alert:
    """Once the rise is over, the alert keeps the causes that it had."""
    if alert.subject not in RISES or (alert.easing and alert.clients) or span.history is None:
        return alert
    found = causes(span.history, span.end, alert.page)
    return replace(alert, **vars(found)) if found.clients else alert

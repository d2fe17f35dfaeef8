"""The output that runs the table of rules for one stream."""

from dataclasses import dataclass
from typing import Literal

from pagecast.engine.alerts.ledger import Ledger
from pagecast.engine.alerts.rules import RULES, AlertRule
from pagecast.engine.outputs.planned import Plan
from pagecast.engine.outputs.protocol import Span
from pagecast.records import Record
from pagecast.settings import Settings
from pagecast_models.core.units import WINDOW_S


@dataclass
class Alerter(Ledger):
    stream: Literal["requests", "uploads"] = "requests"

    def __post_init__(self) -> None:
        self._plan = Plan()

    def is_needed(self, settings: Settings) -> bool:
        return "alert" in settings.forecast.emit or bool(self.open)

    def advance(self, span: Span, settings: Settings) -> list[Record]:
        """If alerts are no longer wanted, no rule runs, and the open ones expire."""
        records: list[Record] = []
        for rule in RULES if "alert" in settings.forecast.emit else ():
            if rule.stream == self.stream:
                records += self.apply(rule, span, settings)
        return [*records, *self.resolve(span.end)] if self.open else records

    def apply(self, rule: AlertRule, span: Span, settings: Settings) -> list[Record]:
        if self._plan.of(span.site, settings).in_maintenance(span.end - WINDOW_S):
            return []
        records: list[Record] = []
        for found in rule.assess(span, self, settings):
            fired = self.enter(span.site, span.end, rule.subject, found, rule.calm_s)
            if fired and rule.ends:
                records += self.resolve(span.end, rule.ends)
            records += fired
        return records

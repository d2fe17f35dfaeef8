"""Which alerts are firing, and the rule by which one starts and ends."""

from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from pagecast.records import Alert
from pagecast.records.alerts import Source, Subject
from pagecast.records.base import header, moment

LIKELY = 0.5
KEPT_RESOLVED = 50


@dataclass(frozen=True)
class Outlook:
    """One subject at one time. The numbers are counts over `window_s`."""

    subject: Subject
    page: str | None
    window_s: int
    usual: float
    threshold: float
    current: float
    forecast: float
    probability: float  # that the threshold will be passed
    in_s: int = 0  # when

    @property
    def alarming(self) -> bool:
        return self.probability >= LIKELY


@dataclass
class Open:
    alert: Alert
    calm_since: int | None = None


@dataclass
class Ledger:
    """An alert ends only well below the level that starts it, and only after staying there."""

    open: dict[str, Open] = field(default_factory=dict)  # by `key`
    resolved: list[Alert] = field(default_factory=list)  # the latest

    @property
    def firing(self) -> list[Alert]:
        return [entry.alert for entry in self.open.values()]

    def fire(self, site: str, time: int, outlook: Outlook, sources: list[Source]) -> Alert:
        under_way = outlook.current >= outlook.threshold
        alert = Alert(
            **header("alert", site, time, "firing", key(outlook.subject, outlook.page)),
            status="firing",
            subject=outlook.subject,
            page=outlook.page,
            phase="under_way" if under_way else "predicted",
            since=moment(time),
            expected_at=moment(time if under_way else time + outlook.in_s),
            window_s=outlook.window_s,
            sources=sources,
            **_numbers(outlook),
        )
        self.open[key(alert.subject, alert.page)] = Open(alert)
        return alert

    def review(self, time: int, outlook: Outlook, recover: float, calm_s: int) -> list[Alert]:
        """Resolve an open alert that has stayed under `recover` of its threshold for `calm_s`."""
        name = key(outlook.subject, outlook.page)
        entry = self.open[name]
        phase = "under_way" if outlook.current >= outlook.threshold else entry.alert.phase
        entry.alert = replace(entry.alert, phase=phase, **_numbers(outlook))
        if max(outlook.current, outlook.forecast) >= recover * outlook.threshold:
            entry.calm_since = None
            return []
        if entry.calm_since is None:
            entry.calm_since = time
        if time - entry.calm_since < calm_s:
            return []
        ended = header("alert", entry.alert.site, time, "resolved", name)
        alert = replace(self.open.pop(name).alert, **ended, status="resolved")
        self.resolved = [*self.resolved[1 - KEPT_RESOLVED :], alert]
        return [alert]

    def judge(
        self, site: str, time: int, outlook: Outlook, recover: float, calm_s: int
    ) -> list[Alert]:
        """Fire, resolve or do neither."""
        if key(outlook.subject, outlook.page) in self.open:
            return self.review(time, outlook, recover, calm_s)
        return [self.fire(site, time, outlook, [])] if outlook.alarming else []


def key(subject: Subject, page: str | None = None) -> str:
    return subject if page is None else f"{subject}:{page}"


def _numbers(outlook: Outlook) -> dict[str, Any]:
    return {
        "usual": round(outlook.usual, 1),
        "current": round(outlook.current, 1),
        "forecast": round(outlook.forecast, 1),
        "probability": round(outlook.probability, 3),
    }

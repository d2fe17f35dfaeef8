"""One stream's open and resolved alerts."""

from collections.abc import Container
from dataclasses import dataclass, field

from msgspec.structs import replace

from pagecast.engine.alerts.assessment import Assessment, Verdict
from pagecast.records import Alert
from pagecast.records.alerts import Subject
from pagecast.records.base import header, moment

KEPT_RESOLVED = 50


@dataclass
class OpenAlert:
    alert: Alert  # with the latest numbers
    expires_at: int  # 0 if it only waits for its resolution to be written


@dataclass
class Ledger:
    """An open alert is a lease: it resolves unless its rule keeps renewing it.

    So every alert is resolved in the end, even if its rule, its page or its settings have gone.
    """

    open: dict[str, OpenAlert] = field(default_factory=dict)  # by `key`
    resolved: list[Alert] = field(default_factory=list)  # the latest

    @property
    def firing(self) -> list[Alert]:
        return [entry.alert for entry in self.open.values() if entry.expires_at]

    def find(self, subject: Subject, page: str | None = None) -> Alert | None:
        entry = self.open.get(key(subject, page))
        return entry.alert if entry else None

    def enter(
        self, site: str, time: int, subject: Subject, found: Assessment, calm_s: int
    ) -> list[Alert]:
        """Fire an alert, bring an open one up to date, or do neither. Returns what fired."""
        name, expires_at = key(subject, found.page), time + calm_s
        if entry := self.open.get(name):
            entry.alert = _updated(entry.alert, time, found)
            if found.verdict > Verdict.CALM:
                entry.expires_at = max(entry.expires_at, expires_at)
            return []
        if found.verdict < Verdict.PREDICTED:
            return []
        alert = _updated(_opened(site, time, subject, found), time, found)
        self.open[name] = OpenAlert(alert, expires_at)
        return [alert]

    def resolve(self, time: int, subjects: Container[Subject] = ()) -> list[Alert]:
        """Resolve the alerts that have expired by `time`, and all those of `subjects`."""
        ended = []
        for name, entry in list(self.open.items()):
            if entry.expires_at <= time or entry.alert.subject in subjects:
                del self.open[name]
                ended.append(resolution(entry.alert, time))
        if ended:
            self.resolved = [*self.resolved, *ended][-KEPT_RESOLVED:]
        return ended


def key(subject: Subject, page: str | None = None) -> str:
    return subject if page is None else f"{subject}:{page}"


def resolution(alert: Alert, time: int) -> Alert:
    ended = header("alert", alert.site, time, "resolved", key(alert.subject, alert.page))
    return replace(alert, **ended, status="resolved", easing=False)


def _opened(site: str, time: int, subject: Subject, found: Assessment) -> Alert:
    return Alert(
        **header("alert", site, time, "firing", key(subject, found.page)),
        status="firing",
        subject=subject,
        page=found.page,
        phase="predicted",
        since=moment(time),
        expected_at=moment(time),
        window_s=found.window_s,
        usual=round(float(found.usual), 1),
        forecast=0,
        probability=0,
    )


def _updated(alert: Alert, time: int, found: Assessment) -> Alert:
    """`usual` stays as it was, and so does `expected_at` once the alert is under way."""
    if alert.phase == "predicted" and found.verdict == Verdict.UNDER_WAY:
        alert = replace(alert, phase="under_way", expected_at=moment(time))
    elif alert.phase == "predicted" and found.verdict == Verdict.PREDICTED:
        alert = replace(alert, expected_at=moment(time + found.in_s))
    return replace(
        alert,
        threshold=round(float(found.threshold), 1),
        current=round(float(found.current), 1),
        forecast=float(found.forecast),
        low=float(found.low),
        high=float(found.high),
        peak=float(max(alert.peak, found.seen)),
        probability=round(float(found.probability), 3),
        sources=found.sources or alert.sources,
        easing=found.verdict < Verdict.PREDICTED or bool(found.falling),
    )

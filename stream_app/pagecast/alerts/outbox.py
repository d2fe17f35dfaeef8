"""What one destination has been told, and what it is still owed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pagecast.engine.alerts.ledger import Ledger, key, resolution
from pagecast.records import Alert

GIVE_UP_S = 6 * 3600
REPEAT_RESOLVED_S = 300


@dataclass
class Outbox:
    latest: dict[str, Alert] = field(default_factory=dict)  # by stream and subject
    owed: list[Alert] = field(default_factory=list)  # oldest first

    def compare(self, stream: str, time: int, ledger: Ledger) -> None:
        """Owe a message for each difference between a stream's alerts and what is known of them."""
        prefix = f"{stream}\n"
        firing = {prefix + key(alert.subject, alert.page): alert for alert in ledger.firing}
        for name, known in list(self.latest.items()):
            going_on = name in firing and firing[name].since == known.since
            if name.startswith(prefix) and known.status == "firing" and not going_on:
                self.latest[name] = _resolution(known, ledger.resolved, time)
                self.owed.append(self.latest[name])
        for name, alert in firing.items():
            if name not in self.latest or self.latest[name].status == "resolved":
                self.owed.append(alert)
            self.latest[name] = alert

    def retire(self, site: Mapping[str, str], time: int) -> None:
        """Owe a resolution for what is firing at a site that is now counted as another."""
        for name, known in self.latest.items():
            if known.status == "firing" and site[known.site] != known.site:
                self.latest[name] = _resolution(known, (), time)
                self.owed.append(self.latest[name])

    def renew(self) -> None:
        """Owe again all that is firing or has just been resolved."""
        self.owed = self.owed or list(self.latest.values())

    def forget(self, now: float) -> None:
        self.latest = {
            name: alert
            for name, alert in self.latest.items()
            if alert.status == "firing" or now - alert.time.timestamp() < REPEAT_RESOLVED_S
        }
        self.owed = [
            alert
            for alert in self.owed
            if now - alert.time.timestamp() < GIVE_UP_S
            or alert.status == "resolved"
            or alert in self.latest.values()
        ][-1000:]


def _resolution(firing: Alert, resolved: Iterable[Alert], time: int) -> Alert:
    for alert in resolved:
        if (alert.subject, alert.page, alert.since) == (firing.subject, firing.page, firing.since):
            return alert
    return resolution(firing, time)  # it ended so long ago that the ledger no longer has it

"""Keep a replayed forecaster's alerts in step with the records that went out.

Other model code may judge a journal's minutes otherwise, and a replay writes no records. Without
this, an alert could fire and never be resolved, or be resolved without having fired.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from pagecast.engine.alerts.ledger import OpenAlert, key
from pagecast.engine.alerts.rules import RULES
from pagecast.engine.stages.forecaster import Forecaster
from pagecast.engine.stages.requests import RequestForecaster
from pagecast.engine.stages.uploads import UploadForecaster
from pagecast.records import Alert
from pagecast_models.core.units import WINDOW_S

CONFIRM_WITHIN_S = 2 * WINDOW_S  # an alert that is put back resolves unless its rule renews it

_OF_UPLOADS = {rule.subject for rule in RULES if rule.stream == "uploads"}


@dataclass
class Announced:
    alerts: list[Alert]  # oldest first

    @classmethod
    def firing_in(cls, forecaster: Forecaster) -> "Announced":
        return cls([alert for stream in _streams(forecaster) for alert in stream.alerts.firing])

    def impose(self, forecaster: Forecaster, is_all: bool) -> None:
        """Open the alerts that were announced as firing, and not as resolved since.

        With `is_all` the list is complete, so any other is closed; it fires anew if still due.
        """
        told: dict[tuple[str, bool], dict[str, Alert]] = {}
        for alert in self.alerts:
            latest = told.setdefault((alert.site, alert.subject in _OF_UPLOADS), {})
            latest[key(alert.subject, alert.page)] = alert
        for stream in _streams(forecaster):
            latest = told.get((stream.site, isinstance(stream, UploadForecaster)), {})
            firing = {key(alert.subject, alert.page) for alert in stream.alerts.firing}
            for name in sorted(latest.keys() | firing):
                if (last := latest.get(name)) or is_all:
                    _correct(stream, name, last if last and last.status == "firing" else None)


def _correct(stream: RequestForecaster | UploadForecaster, name: str, told: Alert | None) -> None:
    ledger, history = stream.alerts, stream.history
    replayed = ledger.open.get(name)
    starts = told and told.since, replayed and replayed.alert.since
    if starts[0] == starts[1]:
        return

    def is_other(alert: Alert) -> bool:
        return key(alert.subject, alert.page) != name or alert.since not in starts

    ledger.open.pop(name, None)
    ledger.resolved = list(filter(is_other, ledger.resolved))
    history.alerts = list(filter(is_other, history.alerts))
    if told:
        expires_at = replayed.expires_at if replayed else stream.time + CONFIRM_WITHIN_S
        ledger.open[name] = OpenAlert(told, expires_at)
        history.alerts.append(told)


def _streams(forecaster: Forecaster) -> Iterator[RequestForecaster | UploadForecaster]:
    yield from forecaster.requests.values()
    yield from forecaster.uploads.values()

"""Where alerts go, and what each service expects to be sent."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from html import escape

from pagecast.alerts.wording import detail, headline
from pagecast.records import Alert
from pagecast.records.base import moment
from pagecast.settings.alerts import AlertsSettings

RENEW_S = 30
SLACK_TEXT = 3000  # characters in a section
NUMBERS = "usual", "threshold", "current", "forecast", "low", "high", "peak", "probability"


@dataclass(frozen=True)
class Destination:
    name: str
    url: str = field(repr=False)  # a secret
    body: Callable[[Alert, float], object]  # of an alert, at a time
    pause_s: float = 0  # between messages
    renew_s: float | None = None  # if it forgets alerts that are not sent again


def destinations(settings: AlertsSettings) -> Iterator[Destination]:
    if settings.webhook:
        yield Destination("webhook", str(settings.webhook.get_secret_value()), webhook)
    if settings.slack:
        yield Destination("slack", str(settings.slack.get_secret_value()), slack, pause_s=1)
    for number, base in enumerate(settings.alertmanager):
        root = str(base.get_secret_value()).rstrip("/").removesuffix("/api/v2/alerts")
        name = f"alertmanager-{number}"
        yield Destination(name, f"{root}/api/v2/alerts", alertmanager, renew_s=RENEW_S)


def webhook(alert: Alert, now: float) -> object:
    return alert


def slack(alert: Alert, now: float) -> object:
    """Plain text throughout, so that a path cannot mention anyone or make a link."""
    text = escape(f"{headline(alert)[:400]}\n{detail(alert)}", quote=False)[:SLACK_TEXT]
    return {
        "text": escape(headline(alert)[:400], quote=False),
        "mrkdwn": False,
        "blocks": [
            {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}
        ],
    }


def alertmanager(alert: Alert, now: float) -> object:
    """Labels are an alert's identity there, so all that can change is an annotation."""
    labels = {"alertname": f"Pagecast{alert.subject.title()}", "service": "pagecast"}
    labels |= {"site": alert.site, "subject": alert.subject}
    if alert.page is not None:
        labels["page"] = alert.page
    annotations = {
        "summary": headline(alert),
        "description": detail(alert),
        "phase": alert.phase,
        "easing": str(alert.easing).lower(),
        "expected_at": alert.expected_at.isoformat(),
        **{name: f"{getattr(alert, name):g}" for name in NUMBERS},
    }
    # If pagecast dies, its alerts lapse after a few missed renewals.
    ends = moment(now + 8 * RENEW_S) if alert.status == "firing" else alert.time
    return [{"labels": labels, "annotations": annotations, "startsAt": alert.since, "endsAt": ends}]

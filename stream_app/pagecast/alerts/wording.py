"""An alert in a sentence."""

from pagecast.records import Alert

UNITS = {"page": "views", "traffic": "requests", "uploads": "uploads", "feed": "requests"}
RISING = 1.1


def headline(alert: Alert) -> str:
    if alert.subject == "feed":
        what = "requests have stopped" if alert.status == "firing" else "requests are back"
    else:
        stage = {"predicted": "predicted", "under_way": "under way"}[alert.phase]
        subject = alert.page or alert.subject
        what = f"spike of {subject} {stage if alert.status == 'firing' else 'is over'}"
    return f"{alert.site}: {what}"


def detail(alert: Alert) -> str:
    span = f"{UNITS[alert.subject]} in {alert.window_s // 60} min"
    if alert.status == "resolved":
        return f"It lasted {(alert.time - alert.since).total_seconds() // 60:.0f} min."
    if alert.subject == "feed":
        return f"Usually {alert.usual:,.0f} {span}. Forecasts are stale until they return."
    sentences = [_size(alert, span)]
    if alert.phase == "predicted":
        sentences.append(
            f"A spike is {alert.probability:.0%} likely, at {alert.expected_at:%H:%M} UTC."
        )
    if sources := [f"{one.share:.0%} {one.page or 'new arrivals'}" for one in alert.sources]:
        sentences.append(f"From: {', '.join(sources)}.")
    return " ".join(sentences)


def _size(alert: Alert, span: str) -> str:
    """What was measured comes first: a rush may level off far below its forecast."""
    usual = f"against a usual {alert.usual:,.0f}"
    if alert.subject == "uploads":
        return f"About {alert.forecast:,.0f} {span}, {usual}."
    rising = alert.forecast > RISING * alert.current
    ahead = f"; {alert.forecast:,.0f} if the rise goes on" if rising else ""
    return f"Now {alert.current:,.0f} {span}, {usual}{ahead}."

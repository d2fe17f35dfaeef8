"""An alert in a sentence."""

from pagecast.records import Alert

UNITS = {"page": "views", "traffic": "requests", "uploads": "uploads", "feed": "requests"}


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
    text = (
        f"About {alert.forecast:,.0f} {span} from {alert.expected_at:%H:%M} UTC, "
        f"against a usual {alert.usual:,.0f} (probability {alert.probability:.0%})."
    )
    sources = ", ".join(f"{s.share:.0%} {s.page or 'new arrivals'}" for s in alert.sources)
    return f"{text} From: {sources}." if sources else text

"""An alert in a headline and a few sentences."""

from typing import Literal, NamedTuple, TypeAlias

from pagecast.records import Alert
from pagecast.records.alerts import Subject

Stage: TypeAlias = Literal["under_way", "predicted", "easing", "resolved"]  # the most urgent first


class Words(NamedTuple):
    unit: str
    predicted: str
    under_way: str
    easing: str
    resolved: str


def _spike(unit: str) -> Words:
    stages = "predicted", "under way", "is easing", "is over"
    return Words(unit, *(f"spike of {{}} {stage}" for stage in stages))


def _fault(unit: str, firing: str, easing: str, resolved: str) -> Words:
    return Words(unit, firing, firing, easing, resolved)


WORDS: dict[Subject, Words] = {
    "page": _spike("views"),
    "traffic": _spike("requests"),
    "uploads": _spike("uploads"),
    "feed": _fault("requests", "requests have stopped", "requests are back", "requests are back"),
    "drop": _fault(
        "requests", "traffic has dropped", "traffic is recovering", "traffic is back to normal"
    ),
    "errors": _fault(
        "server errors", "requests are failing", "errors are easing", "errors are back to normal"
    ),
    "capacity": Words(
        "requests",
        "traffic will pass its capacity",
        "traffic is above its capacity",
        "traffic is now less likely to pass its capacity",
        "traffic is no longer expected to pass its capacity",
    ),
}


def stage(alert: Alert) -> Stage:
    if alert.status == "resolved":
        return "resolved"
    return "easing" if alert.easing else alert.phase


def summary(alert: Alert) -> str:
    """What is happening, without the site."""
    words: str = getattr(WORDS[alert.subject], stage(alert))
    return words.format(alert.page or alert.subject)


def headline(alert: Alert) -> str:
    return f"{alert.site}: {summary(alert)}"


def detail(alert: Alert) -> str:
    per = f"{WORDS[alert.subject].unit} in {alert.window_s // 60} min"
    if alert.status == "resolved":
        return _outcome(alert, per)
    if alert.subject == "feed":
        return f"Usually {alert.usual:,.0f} {per}. Forecasts are stale until they return."
    if alert.subject == "capacity":
        return _overload(alert, per)
    now = "So far" if alert.subject == "uploads" else "Now at a rate of"
    sentences = [f"{now} {alert.current:,.0f} {per}, against a usual {alert.usual:,.0f}."]
    if alert.easing and alert.phase == "under_way" and alert.subject != "drop":
        sentences.append(f"The peak was {alert.peak:,.0f}.")
    if alert.high:
        ahead = "in the hour" if alert.subject == "uploads" else "next"
        sentences.append(f"Expect {_expected(alert)} {ahead}.")
    if alert.phase == "predicted" and alert.easing:
        sentences.append("A spike is no longer likely.")
    elif alert.phase == "predicted":
        sentences.append(
            f"Over {alert.threshold:,.0f} is {alert.probability:.0%} likely,"
            f" at {alert.expected_at:%H:%M} UTC."
        )
    return " ".join(sentences + _causes(alert))


def _causes(alert: Alert) -> list[str]:
    """Arrivals are mentioned only if no referrer says where they come from."""
    bots = [one for one in alert.clients if one.kind == "bot"]
    sources = [one for one in alert.sources if one.page or not alert.referrers]
    lists = {
        "Referred by": [f"{one.share:.0%} {one.host}" for one in alert.referrers],
        "Bots": [f"{one.share:.0%} {one.name}" for one in bots],
        "From": [f"{one.share:.0%} {one.page or 'new arrivals'}" for one in sources],
    }
    return [f"{name}: {', '.join(shares)}." for name, shares in lists.items() if shares]


def _expected(alert: Alert) -> str:
    return f"{alert.forecast:,.0f} ({alert.low:,.0f} to {alert.high:,.0f})"


def _overload(alert: Alert, per: str) -> str:
    return (
        f"Expect up to {alert.high:,.0f} {per}, against a capacity of {alert.threshold:,.0f},"
        f" from {alert.expected_at:%a %d %b %H:%M} UTC."
    )


def _outcome(alert: Alert, per: str) -> str:
    lasted = f"It lasted {(alert.time - alert.since).total_seconds() // 60:,.0f} min"
    if alert.subject in ("feed", "drop", "capacity") or not alert.peak:
        return f"{lasted}."
    peak = f"{lasted}, and peaked at {alert.peak:,.0f} {per}, against a usual {alert.usual:,.0f}."
    return peak if alert.phase == "under_way" else f"{peak} The predicted spike did not come."

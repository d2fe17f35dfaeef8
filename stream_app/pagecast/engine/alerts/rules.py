"""The table of alert rules. A new kind of alert is a row here, a `Subject`, and its wording."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from pagecast.engine.alerts import capacity, drop, errors, feed, pages, traffic, uploads
from pagecast.engine.alerts.assessment import Assessment
from pagecast.engine.alerts.ledger import Ledger
from pagecast.engine.outputs.protocol import Span
from pagecast.records.alerts import Subject
from pagecast.settings import Settings
from pagecast_models.core.units import HOUR_S, WINDOW_S


@dataclass(frozen=True)
class AlertRule:
    """`assess` yields what it finds as a span ends. It keeps no state of its own.

    It need only yield what may fire or is open. The ledger takes each assessment before the next
    is asked for, so a rule sees the alerts that it has just fired.
    """

    subject: Subject
    stream: Literal["requests", "uploads"]
    assess: Callable[[Span, Ledger, Settings], Iterable[Assessment]]
    calm_s: int  # an alert resolves this long after it was last more than calm
    ends: tuple[Subject, ...] = ()  # the alerts that are resolved when it fires
    # A quick test of each minute with requests, which must pass whenever the rule would fire. It
    # sees the counts and `span.history`, but statistics and series that may be some minutes old.
    is_near: Callable[[Span, Settings], bool] | None = None


FEED = AlertRule("feed", "requests", feed.assess, WINDOW_S, ("page", "traffic", "drop", "errors"))
TRAFFIC = AlertRule("traffic", "requests", traffic.assess, 15 * WINDOW_S, is_near=traffic.is_near)

# In the order in which they are run.
RULES = (
    FEED,
    TRAFFIC,
    AlertRule("page", "requests", pages.assess, 5 * WINDOW_S, is_near=pages.is_near),
    AlertRule("drop", "requests", drop.assess, 10 * WINDOW_S, is_near=drop.is_near),
    AlertRule("errors", "requests", errors.assess, 5 * WINDOW_S, is_near=errors.is_near),
    AlertRule("capacity", "requests", capacity.assess, 6 * HOUR_S),
    AlertRule("uploads", "uploads", uploads.assess, HOUR_S),
)

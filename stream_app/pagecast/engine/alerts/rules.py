"""The table of alert rules. A new kind of alert is a row here, a `Subject`, and its wording."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from pagecast.engine.alerts import feed, pages, traffic, uploads
from pagecast.engine.alerts.assessment import Assessment
from pagecast.engine.outputs.protocol import Span
from pagecast.records.alerts import Subject
from pagecast.settings import Settings
from pagecast_models.core.units import HOUR_S, WINDOW_S

if TYPE_CHECKING:
    from pagecast.engine.alerts.alerter import Alerter


@dataclass(frozen=True)
class AlertRule:
    """`assess` yields what it finds in a span, in order of time. It keeps no state of its own.

    It need only yield what may fire or is open. The ledger takes each assessment before the next
    is asked for, so a rule sees the alerts that it has just fired.
    """

    subject: Subject
    stream: Literal["requests", "uploads"]
    assess: Callable[[Span, "Alerter", Settings], Iterable[Assessment]]
    calm_s: int  # an alert resolves this long after it was last more than calm
    ends: tuple[Subject, ...] = ()  # the alerts that are resolved when it fires


FEED = AlertRule("feed", "requests", feed.assess, WINDOW_S, ("page", "traffic", "drop", "errors"))
TRAFFIC = AlertRule("traffic", "requests", traffic.assess, 15 * WINDOW_S)

# In the order in which they are run.
RULES = (
    FEED,
    TRAFFIC,
    AlertRule("page", "requests", pages.assess, 5 * WINDOW_S),
    AlertRule("uploads", "uploads", uploads.assess, HOUR_S),
)

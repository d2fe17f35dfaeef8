"""An alert in a sentence."""

import pytest

from pagecast.alerts.wording import detail
from pagecast.engine.alerts.ledger import Ledger, Outlook

NOON = 1_773_144_000


@pytest.mark.parametrize(
    ("current", "forecast", "ending"),
    [
        (400, 420, "Now 400 views in 5 min, against a usual 50."),
        (400, 1800, "Now 400 views in 5 min, against a usual 50; 1,800 if the rise goes on."),
        (150, 500, "usual 50; 500 if the rise goes on. A spike is 90% likely, at 12:02 UTC."),
    ],
)
def test_a_projected_rise_is_told_apart_from_what_was_measured(current, forecast, ending):
    outlook = Outlook("page", "/a", 300, 50, 200, current, forecast, 0.9, 120)
    assert detail(Ledger().fire("shop", NOON, outlook, [])).endswith(ending)

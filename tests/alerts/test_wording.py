"""An alert in words, through its life."""

from typing import get_args

from pagecast.alerts.wording import WORDS, detail, headline
from pagecast.engine.alerts.ledger import Ledger
from pagecast.records.alerts import Subject
from tests.alerts.ledgers import judge

NOON = 1_773_144_000


def story(*minutes):
    """What is said of the alert after each minute's (current, forecast)."""
    ledger = Ledger()
    for n, (current, forecast) in enumerate(minutes):
        changed = judge(ledger, NOON + 60 * n, forecast, current, calm_s=120)
        (alert,) = ledger.firing or changed
        yield f"{headline(alert)}. {detail(alert)}"


def test_a_spike_is_predicted_comes_eases_and_gives_its_peak():
    assert list(story((50, 200), (1400, 1600), (40, 30), (20, 20))) == [
        "shop: spike of /a predicted. Now at a rate of 50 views in 5 min, against a usual 15."
        " Expect 200 (100 to 400) next. Over 100 is 90% likely, at 12:02 UTC.",
        "shop: spike of /a under way. Now at a rate of 1,400 views in 5 min, against a usual 15."
        " Expect 1,600 (800 to 3,200) next.",
        "shop: spike of /a is easing. Now at a rate of 40 views in 5 min, against a usual 15."
        " The peak was 1,400. Expect 30 (15 to 60) next.",
        "shop: spike of /a is over. It lasted 3 min, and peaked at 1,400 views in 5 min,"
        " against a usual 15.",
    ]


def test_a_prediction_that_fails_says_so():
    _, easing, over = story((50, 200), (40, 30), (20, 20))
    assert easing.endswith("A spike is no longer likely.")
    assert "%" not in easing
    assert over.endswith("The predicted spike did not come.")


def test_every_subject_has_words():
    assert set(WORDS) == set(get_args(Subject))

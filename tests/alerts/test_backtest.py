"""What a backtest says of the alerts."""

import numpy as np

from pagecast.backtest.outcome import Backtest
from pagecast.events import Batch, Event, Kind
from pagecast.report.blocks import Text
from pagecast.settings import Settings

MONDAY = 1_773_014_400


def verdict(counts):
    events = [Event(MONDAY + 60 * n, Kind.TRAFFIC, int(count)) for n, count in enumerate(counts)]
    test = Backtest.of([Batch.of(events)], frozenset({"alerts"}), frozenset(), Settings())
    return " ".join(block.text for block in test.chapters()[0].blocks if isinstance(block, Text))


def test_a_history_without_a_spike_is_too_little_to_judge():
    assert "Alerts: too little to judge, from 0 spikes." in verdict([200] * 100)


def test_a_recall_of_nothing_is_said_in_the_verdict():
    counts = np.full(3 * 1440 + 10, 200)
    counts[3000:3060] = 280
    assert "Recall is 0% of the spikes above 250 requests a minute" in verdict(counts)

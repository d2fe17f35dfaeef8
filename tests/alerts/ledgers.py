"""Alerts made by hand."""

from pagecast.engine.alerts.assessment import Assessment, spike_verdict

THRESHOLD = 100


def judge(ledger, time, forecast, current=0, page="/a", calm_s=1):
    """What fires or resolves when a page is forecast so many views."""
    probability = 0.9 if forecast >= THRESHOLD else 0
    found = Assessment(
        verdict=spike_verdict(THRESHOLD, current, forecast, probability, 0.8),
        page=page,
        window_s=300,
        usual=10 + current / 10,
        threshold=THRESHOLD,
        seen=current,
        current=current,
        forecast=forecast,
        low=forecast / 2,
        high=forecast * 2,
        probability=probability,
        in_s=120,
    )
    return ledger.enter("shop", time, "page", found, calm_s) + ledger.resolve(time)

"""Run the alert rules on simulated counts, after a history that is only stored."""

import numpy as np

from pagecast.engine.alerts.alerter import Alerter
from pagecast.engine.messages import Counts
from pagecast.engine.outputs.protocol import Span, write
from pagecast.engine.outputs.series import series_of
from pagecast.records import Alert
from pagecast.settings import Settings
from pagecast_models.stats.outage import OutageDetector

MONDAY = 1_773_014_400
HOUR, DAY, WEEK = 60, 1440, 10_080  # minutes


def daily(days, peak=600):
    """Requests a minute: a tenth of `peak` at midnight, and `peak` at noon."""
    return peak * (0.55 - 0.45 * np.cos(2 * np.pi * np.arange(int(days * DAY)) / DAY))


def minute(time):
    return (int(time.timestamp()) - MONDAY) // 60


def watch(rates, start, failing=0, incomplete=(), emit=("alert",), **alerts):
    """The records from minute `start` on. `failing` is the share of requests with an error."""
    rng, settings = np.random.default_rng(0), Settings(forecast={"emit": emit}, alerts=alerts)
    requests = rng.poisson(rates)
    counts = {"requests": requests.tolist(), "errors": rng.binomial(requests, failing).tolist()}
    series, alerter, outage, records = series_of("requests", {}), Alerter(), OutageDetector(), []
    for n, count in enumerate(counts["requests"]):
        time = MONDAY + 60 * n
        outage.observe(time, count)
        if n < start:
            series["traffic"].history.add(time, count)
            series["errors"].history.add(time, counts["errors"][n])
            continue
        now = Counts({name: {time: values[n]} for name, values in counts.items()})
        span = Span("shop", time + 60, now, in_outage=outage.ongoing, outage=outage)
        span.incomplete = n in incomplete
        records += write([*series.values(), alerter], span, settings)
    return records


def changes(records):
    return [(one.subject, one.status) for one in records if isinstance(one, Alert)]


def once(subject):
    return [(subject, "firing"), (subject, "resolved")]

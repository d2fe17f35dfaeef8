"""How early and how quiet the traffic alerts were, beside a static threshold."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pagecast.backtest.baselines import PRODUCT
from pagecast.backtest.section import Minute, Section
from pagecast.backtest.verdicts import Comparison
from pagecast.engine.alerts.rules import TRAFFIC
from pagecast.records import Alert, Record
from pagecast.report.blocks import Block, Grid, Text, percent
from pagecast.settings import Settings
from pagecast_models.core.arrays import Floats
from pagecast_models.core.units import WINDOW_S

DAY = 1440  # minutes, as are all times here
LEVELS = (1.25, 1.5, 2.0)  # a spike passes this multiple of the median day's peak
SPIKE_RATE, CURRENT_RATE = 10, 5  # minutes that each rate averages
EARLIEST = 120  # an alert that ended before the spike counts for it if it began this close
LEAST_SPIKES = 5  # for a verdict
STATIC = "a static threshold"
Episode = tuple[int, int]  # its first and last minute


@dataclass(frozen=True)
class AlertScore:
    recall: float | None
    lead_s: float | None  # the mean over all spikes; a missed or late one counts as 0
    false_alerts: int
    false_alerts_a_day: float
    leads_s: list[int]  # of each spike


@dataclass(frozen=True)
class SpikeLevel:
    requests_a_minute: float
    spikes: int
    pagecast: AlertScore
    static: AlertScore
    static_threshold: float


@dataclass(frozen=True)
class AlertsResult:
    days: float
    fired: dict[str, int]  # by subject
    traffic: list[SpikeLevel]


class AlertsSection(Section):
    key, title, needs = "alerts", "Alerts", frozenset({"alert"})
    reads = "requests"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._counts: list[int] = []  # of the minutes outside outages
        self._edges: list[int] = []  # where traffic alerts began and ended, in turn
        self._fired: Counter[str] = Counter()

    def on_minute(self, minute: Minute) -> None:
        for alert in self._count(minute.records):
            if alert.subject == "traffic":
                self._edges.append(len(self._counts))
        if not minute.in_outage:
            self._counts.append(minute.requests)

    def on_uploads(self, counts: dict[int, int], end: int, records: list[Record]) -> None:
        self._count(records)

    def result(self) -> AlertsResult | None:
        if not (self._counts or self._fired):
            return None
        counts = np.array(self._counts, float)
        levels = []
        if len(counts) >= DAY:
            rate = _trailing(counts, SPIKE_RATE)
            peak = np.median(rate[: len(rate) // DAY * DAY].reshape(-1, DAY).max(axis=1))
            capacity = self.settings.alerts.traffic.capacity
            heights = [capacity] if capacity else [float(peak * level) for level in LEVELS]
            levels = [self._level(counts, height) for height in heights]
        return AlertsResult(round(len(counts) / DAY, 2), dict(self._fired), levels)

    def blocks(self) -> list[Block]:
        result = self.result()
        assert result is not None
        fired = ", ".join(f"{count} {subject}" for subject, count in result.fired.items())
        blocks: list[Block] = [Text(f"Alerts fired: {fired or 'none'}.")]
        if not result.traffic:
            return [*blocks, Text("Lead time and recall need a day of traffic.")]
        if not any(level.spikes for level in result.traffic):
            return [*blocks, Text("Traffic had no spike by which to judge lead time and recall.")]
        rows = [
            (
                round(level.requests_a_minute),
                level.spikes,
                name,
                None if score.lead_s is None else score.lead_s / WINDOW_S,
                percent(score.recall),
                score.false_alerts_a_day,
            )
            for level in result.traffic
            for name, score in (
                ("pagecast", level.pagecast),
                (f"static, above {level.static_threshold:.0f}", level.static),
            )
        ]
        columns = ("Above, a minute", "Spikes", "Alert", "Lead, min", "Recall", "False a day")
        caption = (
            "Traffic spikes, beside the best static threshold with no more false alerts"
            " (higher lead and recall are better, and fewer false alerts)"
        )
        blocks.append(Grid(caption, columns, rows))
        return blocks + [Text(text, True) for one in result.traffic for text in _shortfalls(one)]

    def comparisons(self) -> list[Comparison]:
        """The loss on a spike is how far its warning fell short of the longest that counts."""
        result = self.result()
        assert result is not None
        return [
            Comparison(
                "Alerts",
                f"warning missed above {level.requests_a_minute:,.0f} requests a minute",
                {
                    name: EARLIEST - np.array(score.leads_s) / WINDOW_S
                    for name, score in ((PRODUCT, level.pagecast), (STATIC, level.static))
                },
                level.spikes,
                "spikes",
                least_evidence=LEAST_SPIKES,
            )
            for level in result.traffic
            if level.spikes
        ] or [
            Comparison(
                "Alerts",
                "warning missed",
                dict.fromkeys((PRODUCT, STATIC), np.zeros(0)),
                0,
                "spikes",
            )
        ]

    def why_unscored(self) -> str:
        return "no whole minute of requests was seen"

    def _count(self, records: list[Record]) -> list[Alert]:
        alerts = [record for record in records if isinstance(record, Alert)]
        self._fired.update(alert.subject for alert in alerts if alert.status == "firing")
        return alerts

    def _level(self, counts: Floats, height: float) -> SpikeLevel:
        """The static threshold is the best in hindsight that raises no more false alerts."""
        days, recover = len(counts) / DAY, self.settings.alerts.recover
        spikes = _episodes(_trailing(counts, SPIKE_RATE), height, height, EARLIEST)
        edges = [*self._edges, len(counts)]
        ours = _judge(list(zip(edges[::2], edges[1::2], strict=False)), spikes, days)

        rate, calm = _trailing(counts, CURRENT_RATE), TRAFFIC.calm_s // WINDOW_S
        rivals = [
            (_judge(_episodes(rate, threshold, recover * threshold, calm), spikes, days), threshold)
            for threshold in np.linspace(rate.max(), min(height / 2, rate.max()), 200).tolist()
        ]
        quiet = [rival for rival in rivals if rival[0].false_alerts <= ours.false_alerts]
        static, threshold = max(
            quiet, key=lambda rival: (rival[0].lead_s or 0, rival[0].recall or 0)
        )
        return SpikeLevel(height, len(spikes), ours, static, threshold)


def _shortfalls(level: SpikeLevel) -> Iterator[str]:
    above, recall = f"above {level.requests_a_minute:,.0f} requests a minute", level.pagecast.recall
    if recall is not None and recall < 0.5:
        yield (
            f"Recall is {recall:.0%} of the spikes {above} ({level.spikes} in all)."
            " To be warned of that level, set it as alerts.traffic.capacity."
        )
    if (level.static.lead_s or 0) > (level.pagecast.lead_s or 0):
        yield f"A static threshold warns earlier of spikes {above}."


def _trailing(counts: Floats, minutes: int) -> Floats:
    return np.convolve(counts, np.ones(minutes))[: len(counts)] / minutes


def _episodes(rate: Floats, above: float, stay: float, calm: int) -> list[Episode]:
    """From each time that `rate` passes `above` until it has been under `stay` for `calm`."""
    high = np.flatnonzero(rate >= stay)
    runs = np.split(high, np.flatnonzero(np.diff(high) > calm) + 1)
    return [
        (int(run[np.argmax(rate[run] > above)]), int(run[-1]))
        for run in runs
        if (rate[run] > above).any()
    ]


def _judge(alerts: list[Episode], spikes: list[Episode], days: float) -> AlertScore:
    leads_s, caught, true = [], 0, set()
    for onset, end in spikes:
        hits = [a for a in alerts if a[0] <= end and (a[0] >= onset - EARLIEST or a[1] >= onset)]
        true.update(hits)
        caught += bool(hits)
        leads_s.append(WINDOW_S * min(max(onset - hits[0][0], 0), EARLIEST) if hits else 0)
    false = len(alerts) - len(true)
    if not spikes:
        return AlertScore(None, None, false, false / days, [])
    lead_s = sum(leads_s) / len(spikes)
    return AlertScore(caught / len(spikes), lead_s, false, false / days, leads_s)
